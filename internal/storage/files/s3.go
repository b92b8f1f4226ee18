package files

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"headroom/internal/storage/bucket"
	"headroom/internal/video/media"
)

// s3 has no directories and no readers: a bucket's policy says who may read.
type s3 struct{ client *bucket.Client }

func fileOf(o bucket.Object) File {
	return File{Name: o.URL, Identity: media.Identity{Size: o.Size, Revision: o.ETag}, Modified: o.Modified}
}

func objectOf(f File) bucket.Object {
	return bucket.Object{URL: f.Name, Size: f.Identity.Size, ETag: f.Identity.Revision}
}

func (b s3) Get(ctx context.Context, name string) ([]byte, error) { return b.client.Get(ctx, name) }

func (b s3) Put(ctx context.Context, name string, from io.Reader, _ Model) error {
	if file, ok := from.(*os.File); ok {
		return b.client.Upload(ctx, file.Name(), name)
	}
	data, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	return b.client.Put(ctx, name, data)
}

func (b s3) Fetch(ctx context.Context, name, to string) error {
	return b.client.Download(ctx, name, to)
}

func (b s3) List(ctx context.Context, dir string, _ bool) (names []string, size int64, err error) {
	objects, err := b.client.List(ctx, dir)
	for _, o := range objects {
		if name := strings.TrimPrefix(o.URL, bucket.Join(dir, "")); !strings.Contains(name, "/") {
			names, size = append(names, name), size+o.Size
		}
	}
	return names, size, err
}

func (b s3) Remove(ctx context.Context, names []string) error { return b.client.RemoveEach(ctx, names) }

func (s3) Prune(string) {}

func (b s3) stat(ctx context.Context, name string) (File, error) {
	o, err := b.client.Stat(ctx, name)
	return fileOf(o), err
}

func (b s3) open(ctx context.Context, file File) (content, error) {
	return openRanges(ctx, b, file), nil
}

func (b s3) copyRange(ctx context.Context, w io.Writer, file File, from, length int64) error {
	return b.client.CopyRange(ctx, w, objectOf(file), from, length)
}

func (b s3) publish(ctx context.Context, _ *Readers, draft, final string, overwrite bool) error {
	if overwrite {
		return b.client.Upload(ctx, draft, final)
	}
	return b.client.Create(ctx, draft, final)
}

func (b s3) publishCopy(ctx context.Context, readers Readers, source content, final string, overwrite bool) error {
	if source.Info != nil { // an upload leaves its draft alone, so the source can be that
		return b.publish(ctx, nil, source.Name, final, overwrite)
	}
	dir, err := os.MkdirTemp("", "headroom-")
	if err != nil {
		return err
	}
	return source.publishVia(ctx, dir, b, readers, final, overwrite)
}

func (b s3) publishDirectory(ctx context.Context, _ Readers, draft, final, last string, _ bool) error {
	entries, err := os.ReadDir(draft)
	if err != nil {
		return err
	}
	for _, late := range []bool{false, true} {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(8)
		for _, entry := range entries {
			if name := entry.Name(); (filepath.Ext(name) == last) == late {
				group.Go(func() error { return b.client.Upload(ctx, filepath.Join(draft, name), bucket.Join(final, name)) })
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}
