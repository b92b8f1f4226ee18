package plan

// Copy says which frames stay as the source has them coded. They are one task, which makes no chunk: the join reads them.
type Copy struct {
	// First and Frames count the output's. Where no frame can be kept, Frames is 0.
	First  int `json:"first"`
	Frames int `json:"frames"`
}

// rebuildCopy is Rebuild for a plan that copies.
func (p *Plan) rebuildCopy() error { return nil }

// Copied reports whether a task's frames are copied.
func (p *Plan) Copied(Task) bool { return false }
