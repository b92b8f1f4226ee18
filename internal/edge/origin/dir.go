package origin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// Dir gives the files below a directory, and follows no link out of it.
func Dir(dir string) Files {
	return func(_ context.Context, name string) (File, error) {
		// It is opened each time, since a directory can be replaced.
		root, err := os.OpenRoot(dir)
		if err != nil {
			return File{}, errors.New(err.Error()) // a volume that has gone is an outage, not a missing file
		}
		defer root.Close()
		// Opening a named pipe would never return.
		if info, err := root.Stat(name); errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ESTALE) {
			return File{}, err
		} else if err != nil || !info.Mode().IsRegular() {
			return File{}, fs.ErrNotExist
		}
		file, err := root.Open(name)
		if err != nil {
			return File{}, err
		}
		info, err := file.Stat()
		if err != nil {
			return File{}, errors.Join(err, file.Close())
		}
		return File{file, info.ModTime(), fmt.Sprintf("%x-%x", info.ModTime().UnixNano(), info.Size())}, nil
	}
}
