package ffmpeg

// Afresh is the tool without what it has learned of its encoders and filters, since ffmpeg may be upgraded while a server runs.
func (t Tool) Afresh() Tool {
	t.lists = &lists{printed: map[string]string{}}
	return t
}
