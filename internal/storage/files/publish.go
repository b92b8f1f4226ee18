package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Publish gives a finished file its final name, on the same file system, once it is safe on disk.
// Unless it may overwrite, it fails with fs.ErrExist if that name is taken, however recently.
func Publish(draft, final string, overwrite bool) error {
	if err := Flush(draft); err != nil {
		return err
	}
	if err := Move(draft, final, overwrite); err != nil {
		return err
	}
	// Not every system can flush a directory, and the file is whole either way.
	_ = flush(filepath.Dir(final), os.O_RDONLY)
	return nil
}

// Flush returns once a file is safe on disk.
func Flush(path string) error {
	err := flush(path, os.O_RDWR)
	if errors.Is(err, fs.ErrPermission) { // it took the place of a read-only file; only Windows must write to flush
		return flush(path, os.O_RDONLY)
	}
	return err
}

// Move renames a file. Unless it may overwrite, it fails with fs.ErrExist if the name is taken.
func Move(from, to string, overwrite bool) error {
	if overwrite {
		return os.Rename(from, to)
	}
	if err := renameIfFree(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// A link, unlike a rename, fails if the name is taken.
	switch err := os.Link(from, to); {
	case err == nil:
		return os.Remove(from)
	case errors.Is(err, fs.ErrExist):
		return err
	}
	// FAT and many network shares have no links.
	if _, err := os.Lstat(to); err == nil {
		return &fs.PathError{Op: "publish", Path: to, Err: fs.ErrExist}
	}
	return os.Rename(from, to)
}

func flush(path string, mode int) error {
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
