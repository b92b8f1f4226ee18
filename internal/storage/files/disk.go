package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"

	"headroom/internal/video/media"
)

// disk is any mounted file system. It takes no lock, since few network file systems keep one well.
type disk struct{}

func (disk) Get(_ context.Context, name string) ([]byte, error) { return os.ReadFile(name) }

func (disk) Put(_ context.Context, name string, from io.Reader, dir Model) error {
	if err := dir.MakeDir(filepath.Dir(name)); err != nil {
		return err
	}
	draft, err := os.Create(Draft(name + "." + rand.Text()))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, from)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}

func (disk) Fetch(_ context.Context, name, to string) error {
	if _, err := os.Stat(name); err != nil {
		return err
	}
	return os.Symlink(Absolute(name), to)
}

func (disk) List(_ context.Context, dir string, sized bool) (names []string, size int64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if names = append(names, entry.Name()); !sized { // on NFS, each size is a round trip
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil {
			size += info.Size()
		}
	}
	return names, size, err
}

func (disk) Remove(_ context.Context, names []string) error {
	for _, name := range names {
		if err := IgnoreMissing(os.Remove(name)); err != nil {
			return err
		}
	}
	return nil
}

func (disk) Prune(dir string) { _ = os.Remove(dir) }

func (disk) stat(_ context.Context, name string) (File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return File{}, err
	}
	return File{name, media.Identity{Size: info.Size(), Revision: strconv.FormatInt(info.ModTime().UnixNano(), 10)}, info, name, info.ModTime()}, nil
}

func (disk) open(_ context.Context, file File) (content, error) {
	if !file.Info.Mode().IsRegular() { // opening a pipe would wait for a writer
		return content{}, fmt.Errorf("%s is not a file", file.Name)
	}
	opened, err := os.Open(file.Name)
	copyTo := func(w io.Writer) error { _, err := io.Copy(w, opened); return err }
	return content{file, io.NewSectionReader(opened, 0, file.Info.Size()), copyTo, func() { _ = opened.Close() }}, err
}

func (disk) publish(_ context.Context, readers *Readers, draft, final string, overwrite bool) (err error) {
	switch old, _ := os.Lstat(final); {
	case readers == nil:
	case old == nil || !overwrite:
		err = readers.Limit(draft)
	default:
		if err = Replaceable(final); err == nil {
			_, err = Inherit(draft, final, *readers)
		}
		if err != nil {
			err = fmt.Errorf("%s %w; remove it, or choose another output", final, err)
		}
	}
	if err != nil {
		return err
	}
	return Publish(draft, final, overwrite)
}

func copyDir(final string) string {
	return Beside(final, Draft(Hidden("copy of "+filepath.Base(final))))
}

func (d disk) publishCopy(ctx context.Context, readers Readers, source content, final string, overwrite bool) error {
	dir := copyDir(final)
	if err := cmp.Or(os.RemoveAll(dir), MakePrivate(dir)); err != nil {
		return err
	}
	return source.publishVia(ctx, dir, d, readers, final, overwrite)
}

// publishDirectory fills anew a directory that is there already, in case something is missing from it.
func (disk) publishDirectory(ctx context.Context, readers Readers, draft, final, _ string, overwrite bool) error {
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
			from, to := filepath.Join(draft, entry.Name()), filepath.Join(final, entry.Name())
			if _, err := onDisks.Copy(ctx, from, to, readers, overwrite); err != nil {
				return err
			}
		}
	}
	_, _ = flush(final, os.O_RDONLY), flush(filepath.Dir(final), os.O_RDONLY) // as in Publish
	return nil
}
