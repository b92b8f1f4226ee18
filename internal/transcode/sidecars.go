package transcode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"headroom/internal/bucket"
	"headroom/internal/ffmpeg"
	"headroom/internal/store"
)

// copySidecars mirrors the files of a library that are not videos. It returns how many it copied,
// and a result for each that it could not.
func (r *run) copySidecars(ctx context.Context) (copied int, left []Result) {
	for _, sidecar := range r.sidecars {
		if ctx.Err() != nil {
			return copied, append(left, Result{Source: sidecar.Source, Err: ctx.Err()})
		}
		switch did, err := r.copy(ctx, sidecar.Source, sidecar.Output); {
		case errors.Is(err, fs.ErrExist):
			sidecar.Skipped = sidecar.Output + " differs from it; pass --overwrite to replace that"
		case err != nil:
			sidecar.Err = fmt.Errorf("copying it: %w", err)
		case did:
			copied++
			continue
		default:
			continue
		}
		left = append(left, sidecar)
		r.progress.tell(sidecar)
	}
	return copied, left
}

func (r *run) copy(ctx context.Context, from, to string) (copied bool, err error) {
	if bucket.IsURL(from) || bucket.IsURL(to) {
		return r.copyObject(ctx, from, to)
	}
	return store.Copy(from, to, r.Overwrite)
}

// excuseSound skips a file of a library that has a video's extension and no picture, and mirrors it as a sidecar.
func (j *job) excuseSound(ctx context.Context) {
	if !j.found || !errors.Is(j.Err, ffmpeg.ErrNoVideo) {
		return
	}
	j.Err, j.Skipped, j.Output = nil, "it has no picture", j.copyTo
	if r := j.run; j.copyTo != "" && !r.DryRun && !r.Sample {
		if _, err := r.copy(ctx, j.Source, j.copyTo); err != nil {
			j.Err = fmt.Errorf("it has no picture; copying it: %w", err)
		}
	}
}
