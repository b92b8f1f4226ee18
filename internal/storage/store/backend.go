package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
)

// backend holds files by name, each whole or not at all, for any number of machines.
// A name that is not there gives fs.ErrNotExist.
type backend interface {
	put(ctx context.Context, name string, data []byte) error
	get(ctx context.Context, name string) ([]byte, error)
	upload(ctx context.Context, from, name string) error
	download(ctx context.Context, name, to string) error
	list(ctx context.Context) ([]string, error)
	remove(ctx context.Context, names []string) error
	path(name string) string
}

// volume is a directory that every machine has mounted. It takes no lock, since few network file systems keep one well.
type volume struct {
	dir string
	// source is the file whose readers may enter the directory.
	source string
}

func (v volume) path(name string) string { return filepath.Join(v.dir, name) }

func (v volume) write(name string, fill func(*os.File) error) error {
	if err := (files.Model{Path: v.source}).MakeDir(v.dir); err != nil {
		return err
	}
	draft, err := os.Create(v.path(files.Draft(name + "." + rand.Text())))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(fill(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), v.path(name))
}

func (v volume) put(_ context.Context, name string, data []byte) error {
	return v.write(name, func(draft *os.File) error { _, err := draft.Write(data); return err })
}

func (v volume) get(_ context.Context, name string) ([]byte, error) { return os.ReadFile(v.path(name)) }

func (v volume) upload(_ context.Context, from, name string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return v.write(name, func(draft *os.File) error { _, err := io.Copy(draft, file); return err })
}

func (v volume) download(_ context.Context, name, to string) error {
	whole, err := filepath.Abs(v.path(name))
	if err == nil {
		_, err = os.Stat(whole)
	}
	if err != nil {
		return err
	}
	return os.Symlink(whole, to)
}

func (v volume) list(context.Context) (names []string, err error) {
	entries, err := os.ReadDir(v.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (v volume) remove(_ context.Context, names []string) error {
	for _, name := range names {
		if err := os.Remove(v.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	_ = os.Remove(v.dir) // only if that was all
	return nil
}

// prefix is a place in an S3 bucket.
type prefix struct {
	client *bucket.Client
	url    string
}

func (p prefix) path(name string) string { return bucket.Join(p.url, name) }

func (p prefix) put(ctx context.Context, name string, data []byte) error {
	return p.client.Put(ctx, p.path(name), data)
}

func (p prefix) get(ctx context.Context, name string) ([]byte, error) {
	return p.client.Get(ctx, p.path(name))
}

func (p prefix) upload(ctx context.Context, from, name string) error {
	return p.client.Upload(ctx, from, p.path(name))
}

func (p prefix) download(ctx context.Context, name, to string) error {
	return p.client.Download(ctx, p.path(name), to)
}

func (p prefix) list(ctx context.Context) (names []string, err error) {
	objects, err := p.client.List(ctx, p.url)
	for _, o := range objects {
		names = append(names, strings.TrimPrefix(o.URL, p.path("")))
	}
	return names, err
}

func (p prefix) remove(ctx context.Context, names []string) error {
	urls := make([]string, len(names))
	for i, name := range names {
		urls[i] = p.path(name)
	}
	return p.client.RemoveEach(ctx, urls)
}
