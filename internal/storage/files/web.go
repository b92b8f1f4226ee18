package files

import (
	"context"
	"errors"
	"io"

	"headroom/internal/storage/web"
	"headroom/internal/video/media"
)

// ErrReadOnly is the error for all that would change or list files on the web.
var ErrReadOnly = errors.New("a URL on the web can only be read; write a file, and upload that")

// website is the files that HTTP servers give.
type website struct{ client *web.Client }

func (b website) Get(ctx context.Context, name string) ([]byte, error) {
	c, err := open(ctx, b, name)
	if err != nil {
		return nil, err
	}
	data := make([]byte, c.Size())
	_, err = io.ReadFull(c, data)
	return data, err
}

func (b website) Fetch(ctx context.Context, name, to string) error {
	c, err := open(ctx, b, name)
	if err != nil {
		return err
	}
	return disk{}.publishCopy(ctx, Readers{}, c, to, false)
}

func (b website) stat(ctx context.Context, name string) (File, error) {
	o, modified, err := b.client.Stat(ctx, name)
	return File{Name: name, Identity: media.Identity{Size: o.Size, Revision: o.Revision}, Modified: modified}, err
}

func (b website) open(ctx context.Context, file File) (content, error) {
	return openRanges(ctx, b, file), nil
}

func (b website) copyRange(ctx context.Context, w io.Writer, file File, from, length int64) error {
	return b.client.CopyRange(ctx, w, web.Object{Name: file.Name, Size: file.Identity.Size, Revision: file.Identity.Revision}, from, length)
}

func (website) Put(context.Context, string, io.Reader, Model) error { return ErrReadOnly }
func (website) Remove(context.Context, []string) error              { return ErrReadOnly }
func (website) Prune(string)                                        {}

func (website) List(context.Context, string, bool) ([]string, int64, error) {
	return nil, 0, ErrReadOnly
}

func (website) publish(context.Context, *Readers, string, string, bool) error { return ErrReadOnly }

func (website) publishCopy(context.Context, Readers, content, string, bool) error { return ErrReadOnly }

func (website) publishDirectory(context.Context, Readers, string, string, string, bool) error {
	return ErrReadOnly
}
