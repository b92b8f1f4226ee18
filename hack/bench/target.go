package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment"
	"headroom/internal/lab/experiment/footage"
	"headroom/internal/lab/stats"
	"headroom/internal/video/codec"
)

// Target is how one encode met a quality, beside the one CRF that gives as good a worst chunk.
type Target struct {
	Source  string        `json:"source"`
	Codec   string        `json:"codec"`
	Quality codec.Quality `json:"quality"`
	// Scores has each chunk's, measured from the output.
	Scores []float64 `json:"scores"`
	Bytes  int64     `json:"bytes"`
	// CRF is the highest whole one whose worst chunk is no worse. The bytes are those of a CRF between it and the
	// next, at which the two worst chunks would be equal.
	CRF      float64 `json:"crf"`
	CRFBytes int64   `json:"crf_bytes"`
}

type chunkSpan struct {
	First  int `json:"first_frame"`
	Frames int `json:"frames"`
}

// Target encodes to an SSIM. It takes only the chunks' frames from Headroom's report, and scores the output itself.
func (b *Bench) Target(ctx context.Context, path string, s Setting, quality codec.Quality) (Target, error) {
	t := Target{Source: filepath.Base(path), Codec: s.Codec.Name + " " + s.Preset, Quality: quality}
	source, err := footage.Read(ctx, b.Tool, path)
	if err != nil {
		return t, err
	}
	var report struct {
		Outputs [1]struct{ Quality struct{ Chunks []chunkSpan } }
	}
	output := b.Output("target")
	measure := func(arm experiment.Arm) (scores []float64, bytes int64, err error) {
		if _, err := experiment.Round(ctx, 0, arm); err != nil {
			return nil, 0, err
		}
		made, err := footage.Read(ctx, b.Tool, output)
		if err == nil {
			scores, err = b.chunkScores(ctx, source, path, output, report.Outputs[0].Quality.Chunks)
		}
		return scores, made.Bytes, err
	}
	if t.Scores, t.Bytes, err = measure(b.reporting(path, s, output, &report, "--target-quality", fmt.Sprint(quality.Score))); err != nil {
		return t, err
	}
	// Of two neighbouring CRFs, good has a worst chunk that is no worse, and poor one that is.
	type point struct{ crf, decibels, logBytes float64 }
	worst, good, poor := quality.Decibels(slices.Min(t.Scores)), point{crf: -1}, point{crf: s.Codec.MaxCRF + 1}
	for crf := s.Codec.DefaultCRF - 3; poor.crf-good.crf > 1; {
		scores, bytes, err := measure(b.plain(source, path, s, crf, output))
		if err != nil {
			return t, err
		}
		fmt.Fprintf(b.Log, "%s, %s: the worst chunk has %.4f, and at CRF %g %.4f\n", t.Source, t.Codec, slices.Min(t.Scores), crf, slices.Min(scores))
		p := point{crf, quality.Decibels(slices.Min(scores)), math.Log(float64(bytes))}
		if p.decibels >= worst {
			good = p
		} else {
			poor = p
		}
		crf = min(max(math.Round(crf+(p.decibels-worst)/s.Codec.DecibelsPerCRF), good.crf+1, 1), poor.crf-1)
		if poor.crf == 1 {
			break
		}
	}
	if good.logBytes == 0 || poor.logBytes == 0 {
		return t, fmt.Errorf("no one CRF of %s gives a worst chunk of %.4f", t.Codec, slices.Min(t.Scores))
	}
	t.CRF, t.CRFBytes = good.crf, int64(math.Exp(good.logBytes+(poor.logBytes-good.logBytes)*(good.decibels-worst)/(good.decibels-poor.decibels)))
	return t, nil
}

var frameSSIM = regexp.MustCompile(`All:(\d\.\d+)`)

// chunkScores is the mean SSIM of each chunk's frames.
func (b *Bench) chunkScores(ctx context.Context, source footage.Facts, path, output string, chunks []chunkSpan) (scores []float64, _ error) {
	var listing strings.Builder
	v := source.Source.Video
	graph := fmt.Sprintf("[0:v]settb=1,setpts=N[made];[1:%d]scale=%d:%d,settb=1,setpts=N[given];[made][given]ssim=-", v.Stream, v.Width&^1, v.Height&^1)
	command := b.FFmpeg("-i", "file:"+output, "-i", "file:"+path, "-filter_complex", graph, "-an", "-fps_mode", "passthrough", "-f", "null", "-")
	if err := command.Run(ctx, ffmpeg.Anywhere, &listing); err != nil {
		return nil, err
	}
	var frames []float64
	for _, match := range frameSSIM.FindAllStringSubmatch(listing.String(), -1) {
		score, _ := strconv.ParseFloat(match[1], 64)
		frames = append(frames, score)
	}
	if len(frames) != len(source.Index.Frames) || len(chunks) == 0 {
		return nil, fmt.Errorf("%d of %d frames were scored, in %d chunks", len(frames), len(source.Index.Frames), len(chunks))
	}
	for _, c := range chunks {
		scores = append(scores, stats.Mean(frames[c.First:c.First+c.Frames]).Estimate)
	}
	return scores, nil
}

func printTargets(w io.Writer, targets []Target) {
	rows := newTable("Source", "Codec", "Target", "Chunks within", "Over", "Under", "Worst", "One CRF", "Size against that")
	for _, t := range targets {
		low, high := t.Quality.Range()
		var over, under int
		for _, score := range t.Scores {
			if score > high {
				over++
			} else if score < low {
				under++
			}
		}
		rows.AppendRow(table.Row{t.Source, t.Codec, t.Quality, fmt.Sprintf("%d of %d", len(t.Scores)-over-under, len(t.Scores)), over, under,
			fmt.Sprintf("%.4f", slices.Min(t.Scores)), t.CRF, fmt.Sprintf("%+.0f%%", 100*(float64(t.Bytes)/float64(t.CRFBytes)-1))})
	}
	if len(targets) > 0 {
		fmt.Fprintf(w, "\n%s\n", rows.RenderMarkdown())
	}
}
