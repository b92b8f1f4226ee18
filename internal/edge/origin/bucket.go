package origin

import (
	"context"
	"fmt"
	"io"
	"time"

	"headroom/internal/storage/bucket"
)

// firstByteTimeout is less than the VCL's wait for a first byte. A viewer is better off with a stale copy than with a retry.
const firstByteTimeout = 3 * time.Second

var errSlow = fmt.Errorf("%w within %s", bucket.ErrUnavailable, firstByteTimeout)

// Bucket gives the objects below a prefix.
func Bucket(client *bucket.Client, prefix string) Files {
	return func(ctx context.Context, name string) (File, error) {
		deadline := time.Now().Add(firstByteTimeout)
		brief, cancel := context.WithDeadlineCause(ctx, deadline, errSlow)
		defer cancel()
		o, err := client.Stat(brief, bucket.Join(prefix, name))
		if err != nil {
			return File{}, err
		}
		from := func(at int64) io.ReadCloser {
			r, w := io.Pipe()
			go func() { w.CloseWithError(client.CopyRange(ctx, w, o, at, o.Size-at)) }()
			return r
		}
		return File{&stream{Seeker: io.NewSectionReader(nil, 0, o.Size), from: from, deadline: deadline}, o.Modified, o.ETag}, nil
	}
}

// stream reads an object with one request for each seek, and none until it is read.
type stream struct {
	io.Seeker
	from func(at int64) io.ReadCloser
	body io.ReadCloser
	// deadline is for the first byte.
	deadline time.Time
}

// await returns once there is a byte to read. An empty read of a pipe does just that.
func (s *stream) await() error {
	body := s.open()
	late := time.AfterFunc(time.Until(s.deadline), func() { _ = body.Close() })
	_, err := body.Read(nil)
	if !late.Stop() {
		return errSlow
	}
	return err
}

func (s *stream) open() io.ReadCloser {
	if s.body == nil {
		at, _ := s.Seeker.Seek(0, io.SeekCurrent)
		s.body = s.from(at)
	}
	return s.body
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.open().Read(p)
	_, _ = s.Seeker.Seek(int64(n), io.SeekCurrent)
	return n, err
}

func (s *stream) Seek(offset int64, whence int) (int64, error) {
	_ = s.Close()
	return s.Seeker.Seek(offset, whence)
}

func (s *stream) Close() (err error) {
	if s.body != nil {
		err, s.body = s.body.Close(), nil
	}
	return err
}
