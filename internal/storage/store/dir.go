// Package store keeps a job's plan, chunks and audio by key, on one machine or for several.
// An object is there whole or not at all.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

// ErrLocked means that another process has the directory open.
var ErrLocked = diag.Errorf(diag.OutputLocked, "another run is writing it")

// Dir is a store in a directory, locked against other processes while it is open.
type Dir struct {
	path string
	lock *flock.Flock
}

// Open creates the directory if need be, and locks it.
func Open(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(path, "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("lock %s: %w", path, err)
	case !locked:
		return nil, ErrLocked
	}
	d := &Dir{path, lock}
	// Drafts are what a killed run left. Removing them also cuts off any encoder that outlived it.
	d.sweep()
	return d, nil
}

func (d *Dir) sweep() { files.RemoveDrafts(d.path, "") }

// Peek returns a store for reading what is in a directory, if it exists. It creates and locks nothing.
func Peek(path string) *Dir { return &Dir{path: path} }

// Root is the directory. An object's file in it is named by its key.
func (d *Dir) Root() string { return d.path }

// Path is an object's file.
func (d *Dir) Path(key string) string { return filepath.Join(d.path, key) }

// Commit turns a finished draft, written under files.Draft of its key, into the object.
// It does not wait for the disk: after a power cut, its receipt, or its parser, tells a torn object from a whole one.
func (d *Dir) Commit(key string) error { return os.Rename(d.Path(files.Draft(key)), d.Path(key)) }

// Put stores a small object.
func (d *Dir) Put(key string, data []byte) error {
	if err := os.WriteFile(d.Path(files.Draft(key)), data, 0o666); err != nil {
		return err
	}
	return d.Commit(key)
}

// Get reads a small object. It returns nil if there is none.
func (d *Dir) Get(key string) ([]byte, error) {
	data, err := os.ReadFile(d.Path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Size is the bytes that an object takes, or 0.
func (d *Dir) Size(key string) int64 {
	if info, err := os.Stat(d.Path(key)); err == nil {
		return info.Size()
	}
	return 0
}

// Close unlocks the directory and keeps the objects in it.
func (d *Dir) Close() error {
	if d.lock == nil {
		return nil
	}
	d.sweep()
	return d.lock.Close()
}

// Destroy removes the directory.
func (d *Dir) Destroy() error {
	if err := os.RemoveAll(d.path); err == nil {
		return d.lock.Close()
	}
	// Windows cannot remove the lock while it is held, and NFS keeps an open file under another name.
	return errors.Join(d.Close(), os.RemoveAll(d.path))
}
