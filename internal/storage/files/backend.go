package files

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"headroom/internal/storage/bucket"
	"headroom/internal/storage/web"
	"headroom/internal/text/diag"
)

// Backend is a kind of storage. A file appears in it whole or not at all, and one that is not there gives fs.ErrNotExist.
// The exported methods are safe where several machines write the same names at once. System documents the others.
type Backend interface {
	// Get reads a small file.
	Get(ctx context.Context, name string) ([]byte, error)
	// Put writes a file over any other, in a directory that is made after a model. Only an *os.File may be large.
	Put(ctx context.Context, name string, from io.Reader, dir Model) error
	// Fetch makes a file readable at a free path on this machine: by a link if it can, and else by a copy.
	Fetch(ctx context.Context, name, to string) error
	// List gives the names in a directory. Their size is sure to be added up only if that is asked for.
	List(ctx context.Context, dir string, sized bool) (names []string, size int64, err error)
	// Remove succeeds also where there is no such file.
	Remove(ctx context.Context, names []string) error
	// Prune removes a directory if it is empty.
	Prune(dir string)

	stat(ctx context.Context, name string) (File, error)
	open(ctx context.Context, file File) (content, error)
	// publish leaves the draft's permissions as they are if readers is nil.
	publish(ctx context.Context, readers *Readers, draft, final string, overwrite bool) error
	publishCopy(ctx context.Context, readers Readers, source content, final string, overwrite bool) error
	publishDirectory(ctx context.Context, readers Readers, draft, final, last string, overwrite bool) error
}

// Backend is the one that holds a name.
func (s *System) Backend(name string) Backend {
	if IsWeb(name) {
		return website{s.web}
	} else if IsRemote(name) {
		return s3{s.client}
	}
	return disk{}
}

// IsRemote reports whether a name is that of an object or a prefix in S3, or of a file on the web.
func IsRemote(name string) bool { return bucket.IsURL(name) || IsWeb(name) }

// IsWeb reports whether a name starts with http:// or https://. Such a file can only be read, and only once it is introduced.
func IsWeb(name string) bool { return web.IsURL(name) }

// ranger is a Backend whose files ffmpeg reads through the relay.
type ranger interface {
	copyRange(ctx context.Context, w io.Writer, file File, from, length int64) error
}

// openRanges gives a file's bytes, with a request for each read.
func openRanges(ctx context.Context, b ranger, file File) content {
	size := file.Identity.Size
	read := readerAt(func(p []byte, from int64) (int, error) {
		var filled bytes.Buffer
		err := b.copyRange(ctx, &filled, file, from, int64(len(p)))
		return copy(p, filled.Bytes()), err
	})
	return content{file, io.NewSectionReader(read, 0, size), func(w io.Writer) error { return b.copyRange(ctx, w, file, 0, size) }, func() {}}
}

type readerAt func([]byte, int64) (int, error)

func (r readerAt) ReadAt(p []byte, from int64) (int, error) { return r(p, from) }

// content is an open file. Several goroutines may call ReadAt.
type content struct {
	File
	*io.SectionReader
	copyTo func(io.Writer) error
	close  func()
}

func open(ctx context.Context, b Backend, name string) (content, error) {
	file, err := b.stat(ctx, name)
	if err != nil {
		return content{}, err
	}
	return b.open(ctx, file)
}

// Taken is the error for a name that another file has. It matches fs.ErrExist.
type Taken string

func (t Taken) Error() string { return string(t) + " exists; pass `overwrite` to replace it" }

// Unwrap is fs.ErrExist, with a code.
func (Taken) Unwrap() error { return diag.Wrap(diag.OutputExists, fs.ErrExist) }

func taken(name string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return Taken(name)
	}
	return err
}

// IgnoreMissing is nil for the error of a file that is not there, and any other error as it is.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
