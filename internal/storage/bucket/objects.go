package bucket

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

// Object is one state of an object.
type Object struct {
	URL      string
	Size     int64
	ETag     string
	Modified time.Time
}

func (c *Client) do(ctx context.Context, url string, request func(bucket, key string) error) error {
	bucket, key, err := split(url)
	if err := cmp.Or(c.ready(), err); err != nil {
		return err
	}
	return c.retry(ctx, func() error { return request(bucket, key) })
}

// Stat fails with fs.ErrNotExist where there is no such object.
func (c *Client) Stat(ctx context.Context, url string) (o Object, err error) {
	if IsPrefix(url) {
		return o, fs.ErrNotExist
	}
	err = c.do(ctx, url, func(bucket, key string) error {
		info, err := c.s3.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
		o = Object{url, info.Size, info.ETag, info.LastModified}
		return err
	})
	return o, err
}

// List gives every object below a prefix, in the order of their keys.
func (c *Client) List(ctx context.Context, prefix string) (objects []Object, err error) {
	prefix = Join(prefix, "")
	err = c.do(ctx, prefix, func(bucket, key string) error {
		objects = nil
		for info := range c.s3.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: key, Recursive: true}) {
			if info.Err != nil {
				return info.Err
			}
			// Consoles make an empty object to stand for a folder.
			if !strings.HasSuffix(info.Key, "/") {
				objects = append(objects, Object{prefix + strings.TrimPrefix(info.Key, key), info.Size, strings.Trim(info.ETag, `"`), info.LastModified})
			}
		}
		return nil
	})
	return objects, err
}

// CopyRange writes some of an object's bytes, taking up a broken transfer where it stopped.
func (c *Client) CopyRange(ctx context.Context, w io.Writer, o Object, from, length int64) error {
	for end := from + length; from < end; {
		// Each byte that arrives shows that the outage, if any, is over.
		err := c.do(ctx, o.URL, func(bucket, key string) error {
			var options minio.GetObjectOptions
			if err := errors.Join(options.SetRange(from, end-1), options.SetMatchETag(o.ETag)); err != nil {
				return final{err}
			}
			body, _, header, err := c.s3.GetObject(ctx, bucket, key, options)
			if err != nil {
				return err
			}
			defer body.Close()
			if from > 0 && !strings.HasPrefix(header.Get("Content-Range"), fmt.Sprintf("bytes %d-", from)) {
				return final{fmt.Errorf("%w to give a range of bytes; use a server that does", ErrRefused)}
			}
			n, err := io.CopyN(ownWriter{w}, body, end-from)
			if from += n; n > 0 && !errors.As(err, new(final)) {
				return nil
			}
			return err
		})
		if errors.Is(err, fs.ErrNotExist) {
			return ErrChanged
		} else if err != nil {
			return err
		}
	}
	return nil
}

// ownWriter keeps its errors from being taken for S3's.
type ownWriter struct{ io.Writer }

func (w ownWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		err = final{err}
	}
	return n, err
}

// Get reads a small object.
func (c *Client) Get(ctx context.Context, url string) (data []byte, err error) {
	err = c.do(ctx, url, func(bucket, key string) error {
		body, _, _, err := c.s3.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
		if err == nil {
			defer body.Close()
			data, err = io.ReadAll(body)
		}
		return err
	})
	return data, err
}

// Put writes a small object.
func (c *Client) Put(ctx context.Context, url string, data []byte) error {
	return c.do(ctx, url, func(bucket, key string) error {
		_, err := c.s3.Client.PutObject(ctx, bucket, key, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{SendContentMd5: true})
		return err
	})
}

// Download writes an object to a file, which appears whole or not at all.
func (c *Client) Download(ctx context.Context, url, to string) error {
	o, err := c.Stat(ctx, url)
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(to), ".headroom-"+rand.Text()+".part"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(c.CopyRange(ctx, draft, o, 0, o.Size), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), to)
}

// Remove succeeds also where there is no such object.
func (c *Client) Remove(ctx context.Context, url string) error {
	err := c.do(ctx, url, func(bucket, key string) error {
		return c.s3.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{})
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// RemoveEach removes objects one by one, since not every server takes a list of them.
func (c *Client) RemoveEach(ctx context.Context, urls []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for _, url := range urls {
		group.Go(func() error { return c.Remove(ctx, url) })
	}
	return group.Wait()
}
