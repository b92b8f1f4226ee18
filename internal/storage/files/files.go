// Package files publishes, copies, lists and removes files by name. A file appears whole or not at all.
//
// The functions work on a disk. The methods of System also take s3:// URLs.
package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"headroom/internal/storage/bucket"
)

// System is the disks, and S3. It is called for a client only where a name is a URL.
type System func() (*bucket.Client, error)

func (s System) withS3(use func(*bucket.Client) error) error {
	client, err := s()
	if err != nil {
		return err
	}
	return use(client)
}

// Taken is the error for a name that another file has. It matches fs.ErrExist.
type Taken string

func (t Taken) Error() string { return string(t) + " exists; pass `overwrite` to replace it" }

// Unwrap is fs.ErrExist.
func (Taken) Unwrap() error { return fs.ErrExist }

// IgnoreMissing is nil for the error of a file that is not there, and any other error as it is.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Head reads up to so many of a file's first bytes. It fails with fs.ErrNotExist where there is no such file.
func (s System) Head(ctx context.Context, name string, most int64) ([]byte, error) {
	if bucket.IsURL(name) {
		var head bytes.Buffer
		err := s.withS3(func(s3 *bucket.Client) error {
			object, err := s3.Stat(ctx, name)
			if err != nil {
				return err
			}
			return s3.CopyRange(ctx, &head, object, 0, min(object.Size, most))
		})
		return head.Bytes(), err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, most))
}

// List gives the names and the bytes of what a flat directory holds.
func (s System) List(ctx context.Context, dir string) (names []string, size int64, err error) {
	if bucket.IsURL(dir) {
		err = s.withS3(func(s3 *bucket.Client) error {
			objects, err := s3.List(ctx, dir)
			for _, o := range objects {
				names, size = append(names, path.Base(o.URL)), size+o.Size
			}
			return err
		})
		return names, size, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil {
			size += info.Size()
		}
	}
	return names, size, err
}

// Remove removes files that are all on disks or all in S3. It succeeds also where there is no such file.
func (s System) Remove(ctx context.Context, names ...string) error {
	if len(names) > 0 && bucket.IsURL(names[0]) {
		return s.withS3(func(s3 *bucket.Client) error { return s3.RemoveEach(ctx, names) })
	}
	for _, name := range names {
		if err := IgnoreMissing(os.Remove(name)); err != nil {
			return err
		}
	}
	return nil
}

// Publish gives a finished file on a disk its final name. Unless it may overwrite, it fails with Taken where another has that.
func (s System) Publish(ctx context.Context, draft, final string, overwrite bool) (err error) {
	switch {
	case !bucket.IsURL(final):
		err = Publish(draft, final, overwrite)
	case overwrite:
		err = s.withS3(func(s3 *bucket.Client) error { return s3.Upload(ctx, draft, final) })
	default:
		err = s.withS3(func(s3 *bucket.Client) error { return s3.Create(ctx, draft, final) })
	}
	if errors.Is(err, fs.ErrExist) {
		return Taken(final)
	}
	return err
}

// PublishFor is Publish for a draft that is to have no more than these readers. Where it takes another file's place on a disk,
// that must be Replaceable, and hands on its owner and permissions.
func (s System) PublishFor(ctx context.Context, readers Readers, draft, final string, overwrite bool) (err error) {
	switch old, _ := os.Lstat(final); {
	case bucket.IsURL(final):
	case old == nil || !overwrite:
		err = readers.Limit(draft)
	default:
		if err = Replaceable(final); err == nil {
			_, err = Inherit(draft, final, readers)
		}
		if err != nil {
			err = fmt.Errorf("%s %w; remove it, or choose another output", final, err)
		}
	}
	if err != nil {
		return err
	}
	return s.Publish(ctx, draft, final, overwrite)
}

// PublishDirectory is PublishFor for a directory of files that is named for what they hold.
// In S3, where they cannot appear all at once, those with one extension come last.
func (s System) PublishDirectory(ctx context.Context, readers Readers, draft, final, last string, overwrite bool) error {
	if !bucket.IsURL(final) {
		return s.publishDirectory(ctx, readers, draft, final, overwrite)
	}
	entries, err := os.ReadDir(draft)
	if err != nil {
		return err
	}
	for _, late := range []bool{false, true} {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(8)
		for _, entry := range entries {
			if name := entry.Name(); (filepath.Ext(name) == last) == late {
				group.Go(func() error { return s.Publish(ctx, filepath.Join(draft, name), bucket.Join(final, name), true) })
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}
