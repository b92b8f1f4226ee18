package store

import "os"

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

// Size is the bytes that an object takes, or 0.
func (d *Dir) Size(key string) int64 {
	if info, err := os.Stat(d.Path(key)); err == nil {
		return info.Size()
	}
	return 0
}
