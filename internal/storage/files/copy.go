package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// onDisks serves where no name is in S3.
var onDisks System

// Copy is the method of that name, for two paths on disks.
func Copy(from, to string, overwrite bool) (copied bool, err error) {
	return onDisks.Copy(context.Background(), from, to, ReadersOf(from, to), overwrite)
}

// Copy publishes a copy of a file, with its time and permissions, for no more than these readers, unless that is there already.
// It fails with Taken where another file has the name, and it may not overwrite.
func (s *System) Copy(ctx context.Context, from, to string, readers Readers, overwrite bool) (copied bool, err error) {
	if err := s.bounds.Check(from, to); err != nil {
		return false, err
	}
	source, err := open(ctx, s.Backend(from), from)
	if err != nil {
		return false, err
	}
	defer source.close()
	target := s.Backend(to)
	switch same, err := holds(ctx, target, to, source, overwrite); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil || same && IsRemote(to):
		return false, err
	case same:
		_ = os.RemoveAll(copyDir(to)) // of a run that was killed just after publishing
		return false, nil
	case !overwrite:
		return false, Taken(to)
	}
	return true, taken(to, target.publishCopy(ctx, readers, source, to, overwrite))
}

// publishVia publishes a copy by way of a private directory, which it then removes.
func (c content) publishVia(ctx context.Context, dir string, target Backend, readers Readers, final string, overwrite bool) error {
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, "copy")
	if err := c.save(draft); err != nil {
		return err
	}
	return target.publish(ctx, &readers, draft, final, overwrite)
}

func (c content) save(path string) error {
	mode := fs.FileMode(0o666)
	if c.Info != nil {
		mode = c.Info.Mode().Perm() | 0o600
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(c.copyTo(file), file.Close()); err != nil || c.Info == nil {
		return err
	}
	_ = os.Chtimes(path, time.Time{}, c.Info.ModTime()) // some shares refuse it, and the copy is whole either way
	return nil
}

// holds reports whether a file is a copy of the source. Where only a sample is compared, the times must agree too.
// An object has no time of ours, so a large one is copied anew where that is allowed.
func holds(ctx context.Context, b Backend, name string, source content, overwrite bool) (bool, error) {
	old, err := open(ctx, b, name)
	if err != nil {
		return false, err
	}
	defer old.close()
	switch size := source.Size(); {
	case old.Size() != size:
		return false, nil
	case Few.Covers(size):
	case old.Info == nil || source.Info == nil:
		if overwrite {
			return false, nil
		}
	case old.Info.ModTime().Sub(source.Info.ModTime()).Abs() > 2*time.Second: // FAT keeps times to two seconds
		return false, nil
	}
	was, errOld := Sample(old, old.Size(), Few)
	is, err := Sample(source, source.Size(), Few)
	return was == is, cmp.Or(errOld, err)
}
