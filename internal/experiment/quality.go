package experiment

import (
	"context"
	"fmt"
	"time"

	"headroom/internal/ffmpeg"
	"headroom/internal/verify"
)

// facts are what a file's packets tell of its video.
type facts struct {
	*ffmpeg.Probed
	bytes    int64
	duration time.Duration
}

func (b *Bench) read(ctx context.Context, path string) (facts, error) {
	probed, err := b.Tool.Probe(ctx, path)
	if err == nil && probed.Index.Doubt != "" {
		err = b.Tool.Reindex(ctx, path, probed)
	}
	if err != nil {
		return facts{}, fmt.Errorf("%s: %w", path, err)
	}
	f, frames := facts{Probed: probed}, probed.Index.Frames
	if len(frames) == 0 {
		return f, fmt.Errorf("%s: its video has no frames", path)
	}
	for _, frame := range frames {
		f.bytes += int64(frame.Size)
	}
	f.duration = probed.Source.Video.TimeBase.Duration(frames[len(frames)-1].PTS + probed.Index.LastHold() - frames[0].PTS)
	return f, nil
}

// Quality is an output's video held against its source.
type Quality struct {
	Bytes int64   `json:"bytes"`
	PSNR  float64 `json:"psnr"`
	SSIM  float64 `json:"ssim"`
}

func (b *Bench) quality(ctx context.Context, source facts, sourcePath, output string) (Quality, error) {
	made, err := b.read(ctx, output)
	if err != nil {
		return Quality{}, err
	}
	if got, want := len(made.Index.Frames), len(source.Index.Frames); got != want {
		return Quality{}, fmt.Errorf("%s has %d frames, and its source %d", output, got, want)
	}
	original := verify.File{Probed: source.Probed, Path: sourcePath}
	scores, err := verify.Score(ctx, b.Tool, original.Reference(), &verify.File{Probed: made.Probed, Path: output})
	return Quality{Bytes: made.bytes, PSNR: scores.PSNR, SSIM: scores.SSIM}, err
}
