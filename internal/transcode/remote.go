package transcode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/bucket"
	"headroom/internal/ffmpeg"
	"headroom/internal/library"
	"headroom/internal/media"
	"headroom/internal/store"
)

// file is a source or an output as it is now, on a disk or in a bucket.
type file struct {
	identity media.Identity
	// info is nil for an object.
	info fs.FileInfo
	// input is what ffmpeg opens.
	input string
}

// connect makes ready for S3, if the request names it.
func (r *run) connect() (err error) {
	if !slices.ContainsFunc(append([]string{r.Output, r.WorkDir}, r.Sources...), bucket.IsURL) {
		return nil
	}
	switch {
	case r.Replace:
		return errors.New("--replace swaps files on a disk; with S3, write to another prefix, and remove the sources afterwards")
	case bucket.IsURL(r.WorkDir) && r.shared == nil && r.scratch == "":
		return errors.New("--work-dir is a directory on this machine; only the output and the sources can be in S3")
	}
	if r.s3, err = bucket.Connect(r.Bucket); err != nil {
		return err
	}
	r.relay, err = ffmpeg.NewRelay()
	return err
}

func (r *run) disconnect() {
	if r.relay != nil {
		r.relay.Close()
	}
}

// locate fails with fs.ErrNotExist where there is no such file.
func (r *run) locate(ctx context.Context, name string) (file, error) {
	if bucket.IsURL(name) {
		object, err := r.s3.Stat(ctx, name)
		if err != nil {
			return file{}, err
		}
		return r.relayed(object), nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return file{}, err
	}
	return file{media.Identity{Size: info.Size(), Revision: strconv.FormatInt(info.ModTime().UnixNano(), 10)}, info, name}, nil
}

func (r *run) relayed(o bucket.Object) file {
	return file{identity: media.Identity{Size: o.Size, Revision: o.ETag}, input: r.relay.Add(ffmpeg.Remote{
		Extension: path.Ext(o.URL), Size: o.Size,
		Copy: func(ctx context.Context, w io.Writer, from, length int64) error {
			return r.s3.CopyRange(ctx, w, o, from, length)
		},
	})}
}

// isLibrary reports whether a source is a directory, or a prefix that holds objects.
func (r *run) isLibrary(ctx context.Context, source string) (bool, error) {
	if !bucket.IsURL(source) {
		return isDir(source), nil
	}
	switch object, err := r.s3.Stat(ctx, source); {
	case err == nil:
		r.objects[source] = object
		return false, nil
	case !errors.Is(err, fs.ErrNotExist):
		return false, fmt.Errorf("%s: %w", source, err)
	}
	objects, err := r.s3.List(ctx, source)
	if err != nil {
		return false, fmt.Errorf("%s: %w", source, err)
	}
	for _, o := range objects {
		// A mirror inside its library holds outputs, not sources.
		if mirror := bucket.Join(r.Output, ""); strings.HasPrefix(o.URL, mirror) && !strings.HasPrefix(bucket.Join(source, ""), mirror) {
			continue
		}
		r.objects[o.URL] = o
		r.listings[source] = append(r.listings[source], o.URL)
	}
	return len(objects) > 0 || bucket.IsPrefix(source), nil
}

// walk lists a library, leaving out what this run writes into it.
func (r *run) walk(root string) []library.Entry {
	if !bucket.IsURL(root) {
		return library.Walk(root, r.Output, r.WorkDir)
	}
	return library.Below(bucket.Join(root, ""), r.listings[root])
}

// below is the path or the URL of a name in a directory or a prefix.
func below(dir, name string) string {
	if bucket.IsURL(dir) {
		return bucket.Join(dir, filepath.ToSlash(name))
	}
	return filepath.Join(dir, name)
}

// publishFile gives a finished local file its final name. It fails with fs.ErrExist if that is taken, unless it may overwrite.
func (r *run) publishFile(ctx context.Context, draft, final string, overwrite bool) error {
	switch {
	case !bucket.IsURL(final):
		return store.Publish(draft, final, overwrite)
	case overwrite:
		return r.s3.Upload(ctx, draft, final)
	}
	return r.s3.Create(ctx, draft, final)
}

// copyObject is store.Copy for where one end, or each, is in S3. Objects have no time of ours, so a file of the same size counts as the same.
func (r *run) copyObject(ctx context.Context, from, to string) (copied bool, err error) {
	source, err := r.locate(ctx, from)
	if err != nil {
		return false, err
	}
	switch old, err := r.locate(ctx, to); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return false, err
	case old.identity.Size == source.identity.Size && !r.Overwrite:
		return false, nil
	case !r.Overwrite:
		return false, fs.ErrExist
	}
	if !bucket.IsURL(to) {
		if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return false, err
		}
		return true, r.s3.Download(ctx, from, to)
	}
	if bucket.IsURL(from) {
		dir, err := os.MkdirTemp("", "headroom-")
		if err != nil {
			return false, err
		}
		defer os.RemoveAll(dir)
		if err := r.s3.Download(ctx, from, filepath.Join(dir, "copy")); err != nil {
			return false, err
		}
		from = filepath.Join(dir, "copy")
	}
	return true, r.publishFile(ctx, from, to, r.Overwrite)
}
