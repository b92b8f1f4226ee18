package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"headroom/internal/storage/bucket"
)

// Copy is the method of that name, for two paths on disks.
func Copy(from, to string, overwrite bool) (copied bool, err error) {
	return System(nil).Copy(context.Background(), from, to, ReadersOf(from, to), overwrite)
}

// Copy publishes a copy of a file, with its time and permissions, for no more than these readers, unless that is there already.
// It fails with fs.ErrExist where another file has the name, and it may not overwrite.
func (s System) Copy(ctx context.Context, from, to string, readers Readers, overwrite bool) (copied bool, err error) {
	source, err := s.open(ctx, from)
	if err != nil {
		return false, err
	}
	defer source.close() //nolint:errcheck // it was only read
	switch same, err := s.holds(ctx, to, source, overwrite); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil || same:
		return false, err
	case !overwrite:
		return false, fs.ErrExist
	}
	if bucket.IsURL(to) && source.info != nil {
		return true, s.Publish(ctx, from, to, overwrite)
	}
	var dir string
	if bucket.IsURL(to) {
		dir, err = os.MkdirTemp("", "headroom-")
	} else {
		dir = Beside(to, Draft(Hidden("copy of "+filepath.Base(to))))
		err = cmp.Or(os.RemoveAll(dir), MakePrivate(dir))
	}
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, "copy")
	if err := source.save(draft); err != nil {
		return false, err
	}
	return true, s.PublishFor(ctx, readers, draft, to, overwrite)
}

func (c content) save(path string) error {
	mode := fs.FileMode(0o666)
	if c.info != nil {
		mode = c.info.Mode().Perm() | 0o600
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(c.copyTo(file), file.Close()); err != nil || c.info == nil {
		return err
	}
	_ = os.Chtimes(path, time.Time{}, c.info.ModTime()) // some shares refuse it, and the copy is whole either way
	return nil
}

// holds reports whether a file is a copy of the source. Where only a sample is compared, the times must agree too.
// An object has no time of ours, so a large one is copied anew where that is allowed.
func (s System) holds(ctx context.Context, name string, source content, overwrite bool) (bool, error) {
	old, err := s.open(ctx, name)
	if err != nil {
		return false, err
	}
	defer old.close() //nolint:errcheck // it was only read
	switch size := source.Size(); {
	case old.Size() != size:
		return false, nil
	case Few.Covers(size):
	case old.info == nil || source.info == nil:
		if overwrite {
			return false, nil
		}
	case old.info.ModTime().Sub(source.info.ModTime()).Abs() > 2*time.Second: // FAT keeps times to two seconds
		return false, nil
	}
	was, errOld := Sample(old, old.Size(), Few)
	is, err := Sample(source, source.Size(), Few)
	return was == is, cmp.Or(errOld, err)
}
