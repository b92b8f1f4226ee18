package media

// Identity tells one state of a source from another without reading all of it.
type Identity struct {
	Size int64 `json:"size"`
	// Revision is a file's modification time, or an object's ETag.
	Revision string `json:"revision"`
	// Sample is a hash of bytes from all through it. Version 1 of the plan and of the stamp has none.
	Sample string `json:"sample,omitempty"`
}

// Unsampled is the identity as version 1 knew it, which two files can share.
func (i Identity) Unsampled() Identity { return Identity{Size: i.Size, Revision: i.Revision} }
