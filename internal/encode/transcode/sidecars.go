package transcode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
)

// sidecar is a file of a library that is copied as it is.
type sidecar struct {
	Result
	folder files.Model
}

// copy fails with fs.ErrExist where another file has the copy's name.
func (r *run) copy(ctx context.Context, s sidecar, overwrite bool) (copied bool, err error) {
	if err := r.tree.checkIntrusion(s.Output); err != nil {
		return false, err
	}
	if !bucket.IsURL(s.Output) {
		if err := s.folder.MakeDir(filepath.Dir(s.Output)); err != nil {
			return false, err
		}
	}
	return r.files.Copy(ctx, s.Source, s.Output, files.ReadersOf(s.Source, s.Output), overwrite && !r.tree.holds(s.Output))
}

// copySidecars mirrors the files of a library that are not videos. It returns how many it copied,
// and a result for each that it could not.
func (r *run) copySidecars(ctx context.Context) (copied int, left []Result) {
	if !r.writes() {
		return 0, nil
	}
	for _, sidecar := range r.sidecars {
		if ctx.Err() != nil {
			return copied, append(left, Result{Source: sidecar.Source, Err: ctx.Err()})
		}
		did, err := false, error(nil)
		if sidecar.Skipped == "" {
			did, err = r.copy(ctx, sidecar, r.Overwrite)
		}
		switch {
		case sidecar.Skipped != "":
		case errors.Is(err, fs.ErrExist) && r.tree.holds(sidecar.Output):
			sidecar.Skipped = sidecar.Output + " differs from it, and lies among the sources; remove that to have it copied anew"
		case errors.Is(err, fs.ErrExist):
			sidecar.Skipped = sidecar.Output + " differs from it; pass `overwrite` to replace that"
		case err != nil:
			sidecar.Err = fmt.Errorf("copying it: %w", err)
		case did:
			copied++
			continue
		default:
			continue
		}
		left = append(left, sidecar.Result)
		r.progress.tell(sidecar.Result)
	}
	return copied, left
}

// excuseSound skips a file of a library that has a video's extension and no picture, and mirrors it as a sidecar.
// It returns any other error as it is.
func (j *job) excuseSound(ctx context.Context, err error) error {
	if !j.found || !errors.Is(err, ffmpeg.ErrNoVideo) {
		return err
	}
	j.Skipped, j.Output = "it has no picture", j.copyTo
	if r := j.run; j.copyTo != "" && r.writes() {
		// A video of that name may be all that is left of a source.
		if _, err := r.copy(ctx, sidecar{j.Result, j.folder}, r.Overwrite && !r.Replace); err != nil {
			return fmt.Errorf("it has no picture; copying it: %w", err)
		}
	}
	return nil
}
