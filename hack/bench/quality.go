package main

import (
	"context"
	"fmt"

	"headroom/internal/encode/verify"
	"headroom/internal/lab/experiment/footage"
)

// Quality is an output's video held against its source.
type Quality struct {
	Bytes int64   `json:"bytes"`
	PSNR  float64 `json:"psnr"`
	SSIM  float64 `json:"ssim"`
}

func (b *Bench) quality(ctx context.Context, source footage.Facts, sourcePath, output string) (Quality, error) {
	made, err := footage.Read(ctx, b.Tool, output)
	if err != nil {
		return Quality{}, err
	}
	if got, want := len(made.Index.Frames), len(source.Index.Frames); got != want {
		return Quality{}, fmt.Errorf("%s has %d frames, and its source %d", output, got, want)
	}
	original := verify.File{Probed: source.Probed, Path: sourcePath}
	scores, err := verify.Score(ctx, b.Tool, original.Reference(), &verify.File{Probed: made.Probed, Path: output})
	return Quality{Bytes: made.Bytes, PSNR: scores.PSNR, SSIM: scores.SSIM}, err
}
