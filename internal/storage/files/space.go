package files

// Space is the room on a file system.
type Space struct {
	Free  int64
	Known bool
	// Volume is the same for directories that share their room.
	Volume string
}

// SpaceAt tells the room in a directory.
func SpaceAt(dir string) Space {
	if s, err := space(dir); err == nil {
		return s
	}
	return Space{}
}
