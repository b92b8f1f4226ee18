package transcode

import (
	"context"
	"errors"
	"fmt"
	"os"

	"headroom/internal/encode/ladder"
	"headroom/internal/encode/verify"
	"headroom/internal/storage/files"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// verifyStream is the full check of a ladder, if that is asked for. Packing has done the quick one.
func (j *job) verifyStream(ctx context.Context) error {
	if !j.checksFully() {
		return nil
	}
	return j.unpublished("the ladder", j.compareStream(ctx))
}

// compareStream decodes the very segments that a player will get.
func (j *job) compareStream(ctx context.Context) error {
	dir, made := j.draft, j.packed
	tool, whole := j.run.tool, j.store.Path(files.Draft("whole.mp4"))
	defer os.Remove(whole)
	var ref *verify.Reference
	var out *verify.File
	// The top rung comes last, so that the scores are its own.
	for i := len(made.Video) - 1; i >= 0; i-- {
		if err := ladder.Assemble(whole, dir, made.Video[i]); err != nil {
			return err
		}
		probed, err := tool.Probe(ctx, whole)
		if err != nil {
			return err
		}
		// Packing has checked the last frame's length, which ffmpeg 5.1 does not read from fragments.
		probed.End = probed.Source.Start + j.Plan.At(j.Plan.Frames())
		ref, out = j.reference(i), &verify.File{Probed: probed, Path: whole}
		ref.Tracks, ref.Source.Chapters, ref.Source.ChapterList = nil, 0, nil
		if err := j.compareFully(ctx, ref, out); err != nil {
			return fmt.Errorf("%s: %w", made.Video[i].Name, err)
		}
	}
	// The plan lists the audio first. What is put together from several tracks has no one track to be held against.
	for i, t := range made.Audio {
		track := j.Plan.Tracks[i]
		if len(track.Mix.Parts) > 0 {
			continue
		}
		if err := ladder.Assemble(whole, dir, t); err != nil {
			return err
		}
		got := media.Track{Kind: media.Audio, Codec: track.Convert, Channels: t.Channels, Layout: plan.MixLayout(t.Channels), End: t.Duration()}
		faults, err := verify.AudioApart(ctx, tool, ref, out, whole, track.Track, got)
		if err = errors.Join(err, faultsError(faults)); err != nil {
			return err
		}
	}
	return nil
}
