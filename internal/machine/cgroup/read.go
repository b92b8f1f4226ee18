package cgroup

import (
	"io/fs"
	"slices"
	"syscall"
)

// readFile does without os.File, which adds each file of a cgroup to the poller and takes it out again.
// The agent reads dozens a second.
func readFile(path string) ([]byte, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer func() { _ = syscall.Close(fd) }()
	for data := make([]byte, 0, 64); ; data = slices.Grow(data, len(data)) {
		n, err := syscall.Read(fd, data[len(data):cap(data)])
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: path, Err: err}
		} else if n == 0 {
			return data, nil
		}
		data = data[:len(data)+n]
	}
}
