package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"

	"github.com/jedib0t/go-pretty/v6/table"

	"headroom/hack/score"
	"headroom/internal/video/codec"
)

// realClips are below the directory of -clips. The last two have had a say only in VP9's settings, and open_gop_hevc only in x264's and x265's.
var realClips = []string{
	"bench/park-720p.mp4", "bench/big-buck-bunny-720p.mp4", "bench/screen-720p.mp4", "bench/tears-of-steel-800x332.webm", "bench/lake-1080p.mp4",
	"open_gop_hevc.mp4", "single_keyframe.mp4", "h264_aac.flv", "hevc_portrait.ts", "data_tracks.mp4", "vfr_late_audio.mov",
}

// Defaults holds Headroom against ffmpeg with no preset for either, in a round for each of three CRFs from the default up.
func (b *Bench) Defaults(ctx context.Context, source clip, c *codec.Codec) (Race, error) {
	r, s := Race{Part: "defaults", Source: filepath.Base(source.path), Codec: c.Name}, Setting{Codec: c}
	for _, crf := range score.CRFs(c)[1:] {
		if _, err := b.round(ctx, &r, source, score.NEG, b.ownEntrant("Headroom", source, s, "--crf", fmt.Sprint(crf), "--pix-fmt", "yuv420p"),
			b.plainEntrant("ffmpeg", source, s, crf)); err != nil {
			return r, err
		}
	}
	return r, nil
}

// bdRates are Headroom's against ffmpeg, by each metric.
func (r Race) bdRates() (rates [len(score.Metrics)]float64) {
	for m, metric := range score.Metrics {
		curve := func(arm string) (points []Point) {
			for _, l := range r.laps(arm) {
				points = append(points, Point{Bytes: l.Bytes, Quality: metric(l.Scores)})
			}
			return points
		}
		rates[m] = BDRate(curve("ffmpeg"), curve("Headroom"))
	}
	return rates
}

func printDefaults(w io.Writer, races []Race) {
	header := []any{"Speed", "BD-rate, VMAF-NEG", "SSIM", "PSNR", "Worst 1% of frames", "VMAF at the default CRF"}
	clips, means := newTable(append([]any{"Codec", "Clip"}, header...)...), newTable(append(append([]any{"Codec"}, header...), "Worst clip")...)
	for _, c := range codec.All {
		own := slices.DeleteFunc(slices.Clone(races), func(r Race) bool { return r.Codec != c.Name })
		if len(own) == 0 {
			continue
		}
		var mean [len(score.Metrics)]float64
		gaps, worst := make([]float64, len(own)), math.Inf(-1)
		for i, r := range own {
			rates, row := r.bdRates(), table.Row{c.Name, r.Source, r.speed("Headroom")}
			for m, rate := range rates {
				mean[m], row = mean[m]+rate/float64(len(own)), append(row, percent(math.Log1p(rate)))
			}
			gaps[i], worst = r.laps("Headroom")[0].VMAF-r.laps("ffmpeg")[0].VMAF, max(worst, slices.Max(rates[:3]))
			clips.AppendRow(append(row, fmt.Sprintf("%+.1f", gaps[i])))
		}
		row := table.Row{c.Name, over(own, func(r Race) float64 { return r.speed("Headroom").Mean })}
		for _, rate := range mean {
			row = append(row, percent(math.Log1p(rate)))
		}
		means.AppendRow(append(row, fmt.Sprintf("%+.1f to %+.1f", slices.Min(gaps), slices.Max(gaps)), percent(math.Log1p(worst))))
	}
	fmt.Fprintf(w, "\n%s\n\n%s\n", means.RenderMarkdown(), clips.RenderMarkdown())
}
