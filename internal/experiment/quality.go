package experiment

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"headroom/internal/ffmpeg"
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

var (
	psnrLine = regexp.MustCompile(`PSNR .* average:(\S+)`)
	ssimLine = regexp.MustCompile(`SSIM .* All:(\S+)`)
)

// quality pairs the frames by number, so that a container's rounding of times cannot pair the wrong ones.
func (b *Bench) quality(ctx context.Context, source facts, sourcePath, output string) (Quality, error) {
	made, err := b.read(ctx, output)
	if err != nil {
		return Quality{}, err
	}
	if got, want := len(made.Index.Frames), len(source.Index.Frames); got != want {
		return Quality{}, fmt.Errorf("%s has %d frames, and its source %d", output, got, want)
	}
	graph := fmt.Sprintf("[1:%d]scale=%d:%d,settb=1,setpts=N,split[a][b];[0:v:0]settb=1,setpts=N[out];[out][a]psnr[next];[next][b]ssim",
		source.Source.Video.Stream, made.Source.Video.Width, made.Source.Video.Height)
	log, err := b.ffmpeg("-v", "info", "-nostats", "-i", "file:"+output, "-i", "file:"+sourcePath,
		"-filter_complex", graph, "-an", "-sn", "-fps_mode", "passthrough", "-f", "null", "-").Log(ctx, ffmpeg.Anywhere, nil)
	if err != nil {
		return Quality{}, err
	}
	psnr, ssim := psnrLine.FindStringSubmatch(log), ssimLine.FindStringSubmatch(log)
	if psnr == nil || ssim == nil {
		return Quality{}, fmt.Errorf("ffmpeg gave no PSNR and SSIM for %s", output)
	}
	q := Quality{Bytes: made.bytes}
	if q.PSNR, err = strconv.ParseFloat(psnr[1], 64); err == nil {
		q.PSNR = min(q.PSNR, 100) // identical pictures give infinity
		q.SSIM, err = strconv.ParseFloat(ssim[1], 64)
	}
	return q, err
}
