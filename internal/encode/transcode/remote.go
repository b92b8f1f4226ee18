package transcode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"headroom/internal/encode/library"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/text/redact"
	"headroom/internal/video/media"
)

// file is a source or an output as it is now, on a disk or in a bucket.
type file struct {
	identity media.Identity
	// info is nil for an object.
	info fs.FileInfo
	// input is what ffmpeg opens.
	input string
}

// remote is what a run has of S3, where the request names it.
type remote struct {
	// objects are the sources in it, and listings those below each prefix.
	objects  map[string]files.File
	listings map[string][]string
}

// connect makes ready for S3, if the request names it.
func (r *run) connect() (err error) {
	for _, name := range []string{r.Output, r.WorkDir} {
		if foreignURL(name) {
			return fmt.Errorf("%s: Headroom writes files, and objects in S3; write a file, and upload that", redact.Name(name))
		}
	}
	if !slices.ContainsFunc(append([]string{r.Output, r.WorkDir}, r.Sources...), bucket.IsURL) {
		return nil
	}
	switch {
	case r.Replace:
		return errors.New("`replace` swaps files on a disk; with S3, write to another prefix, and remove the sources afterwards")
	case bucket.IsURL(r.WorkDir) && r.shared == nil && r.scratch == "":
		return errors.New("`workDir` is a directory on this machine; only the output and the sources can be in S3")
	}
	system, err := files.Connect(r.Bucket, append([]string{r.Output, r.WorkDir}, r.Sources...)...)
	if err == nil {
		r.files = system
	}
	return err
}

var anyURL = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// foreignURL reports whether a name is the URL of something that is not in S3.
func foreignURL(name string) bool { return anyURL.MatchString(name) && !bucket.IsURL(name) }

func (r *run) disconnect() { r.files.Close() }

// locate fails with fs.ErrNotExist where there is no such file. The identity lacks its sample; see identify.
func (r *run) locate(ctx context.Context, name string) (file, error) {
	found, err := r.files.Locate(ctx, name)
	return fileOf(found), err
}

// identify completes the source's identity.
func (j *job) identify(ctx context.Context) (err error) {
	if j.identity.Sample, err = j.run.files.Sample(ctx, j.Source); err != nil {
		return fmt.Errorf("cannot read it: %w", err)
	}
	return nil
}

func fileOf(f files.File) file { return file{f.Identity, f.Info, f.Input} }

// isLibrary reports whether a source is a directory, or a prefix that holds objects.
func (r *run) isLibrary(ctx context.Context, source string) (bool, error) {
	if !bucket.IsURL(source) {
		return files.IsDir(source), nil
	}
	switch object, err := r.files.Locate(ctx, source); {
	case err == nil:
		r.objects[source] = object
		return false, nil
	case !errors.Is(err, fs.ErrNotExist):
		return false, fmt.Errorf("%s: %w", source, err)
	}
	objects, err := r.files.Objects(ctx, source)
	if err != nil {
		return false, fmt.Errorf("%s: %w", source, err)
	}
	for _, o := range objects {
		// A mirror inside its library holds outputs, not sources.
		mirror := bucket.Join(files.Real(r.Output), "")
		if strings.HasPrefix(files.Real(o.Name), mirror) && !strings.HasPrefix(bucket.Join(files.Real(source), ""), mirror) {
			continue
		}
		r.objects[o.Name] = o
		r.listings[source] = append(r.listings[source], o.Name)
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

// checkBucket finds out before the work whether an output in S3 can be written.
func (j *job) checkBucket(ctx context.Context) error {
	r := j.run
	if !r.writes() {
		return nil
	}
	if err := r.files.TryWrite(ctx, j.Output); err != nil {
		return fmt.Errorf("cannot write %s: %w", j.Output, err)
	}
	return nil
}
