package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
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

// publishDirectory fills anew a directory that is there already, in case something is missing from it.
func (s System) publishDirectory(ctx context.Context, readers Readers, draft, final string, overwrite bool) error {
	entries, err := os.ReadDir(draft)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(16) // a file system commits them together
	for _, entry := range entries {
		path := filepath.Join(draft, entry.Name())
		group.Go(func() error { return cmp.Or(readers.Limit(path), Flush(path)) })
	}
	if err := cmp.Or(group.Wait(), readers.Limit(draft)); err != nil {
		return err
	}
	if err := os.Rename(draft, final); err != nil {
		if there, _ := os.Lstat(final); there == nil || !there.IsDir() {
			return err
		}
		if err := readers.Limit(final); err != nil {
			return err
		}
		for _, entry := range entries {
			to := filepath.Join(final, entry.Name())
			if _, err := s.Copy(ctx, filepath.Join(draft, entry.Name()), to, readers, overwrite); errors.Is(err, fs.ErrExist) {
				return Taken(to)
			} else if err != nil {
				return err
			}
		}
	}
	_, _ = flush(final, os.O_RDONLY), flush(filepath.Dir(final), os.O_RDONLY) // as in Publish
	return nil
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
