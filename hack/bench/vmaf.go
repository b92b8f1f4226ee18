package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"headroom/hack/score"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment"
	"headroom/internal/lab/stats"
	"headroom/internal/video/codec"
)

const (
	targetVMAF = 93
	targetArm  = "--target-quality"
)

// VMAF races --target-quality against one encode at a CRF, and against those of ab-av1 and Av1an that are on PATH.
// It takes only the chunks' frames from Headroom's report, and scores every frame of the output itself.
func (b *Bench) VMAF(ctx context.Context, source clip, c *codec.Codec) (Race, error) {
	r, s := Race{Part: "vmaf", Source: filepath.Base(source.path), Codec: c.Name}, Setting{Codec: c}
	var report struct {
		Outputs [1]struct{ Quality struct{ Chunks []chunkSpan } }
	}
	peers, err := b.peers(source, c)
	if err != nil {
		return r, err
	}
	laps, err := b.round(ctx, &r, source, "", append([]entrant{
		b.ownEntrant("one encode", source, s), b.plainEntrant("one ffmpeg", source, s, c.DefaultCRF),
		{targetArm, func(output string) experiment.Arm {
			return b.reporting(source.path, s, output, &report, targetArm, fmt.Sprint("vmaf:", targetVMAF), "--score-ffmpeg", b.Scorer)
		}},
	}, peers...)...)
	if err == nil {
		err = each(laps[2:], func(l *Lap) (err error) {
			l.Scores, err = b.score(ctx, source, b.outputOf(l.Arm), score.Plain)
			return err
		})
	}
	if err != nil {
		return r, err
	}
	chunks := report.Outputs[0].Quality.Chunks
	for i := range laps[2:] {
		for _, chunk := range chunks {
			if l := &laps[2+i]; math.Abs(stats.Mean(l.Frames[chunk.First:chunk.First+chunk.Frames]).Estimate-targetVMAF) <= 1 {
				l.Within += 1 / float64(len(chunks))
			}
		}
	}
	r.Source += fmt.Sprintf(", %d chunks", len(chunks))
	return r, nil
}

// peers get the encoder's default preset, and the ffmpeg that has libvmaf.
func (b *Bench) peers(source clip, c *codec.Codec) (peers []entrant, _ error) {
	scorer, err := filepath.Abs(b.Scorer)
	if err != nil {
		return nil, err
	}
	video := source.Source.Video
	env, work := []string{"PATH=" + filepath.Dir(scorer) + string(os.PathListSeparator) + os.Getenv("PATH")}, filepath.Join(b.Dir, "peer")
	for _, peer := range [][]string{
		{"ab-av1", "auto-encode", "-e", c.Encoder, "--min-vmaf", fmt.Sprint(targetVMAF), "--max-encoded-percent", "1000", "--pix-format", "yuv420p",
			"--vmaf", "model=version=" + score.Plain, "--vmaf-scale", "none", "--cache", "false", "--temp-dir", work},
		{"av1an", "-y", "-e", strings.TrimPrefix(c.Encoder, "lib"), "--no-defaults", "-v", "--preset medium --crf 23",
			"--target-quality", fmt.Sprint(targetVMAF-1, "-", targetVMAF+1), "--probe-video-params", "copy", "--vmaf-res", fmt.Sprint(video.Width, "x", video.Height),
			"-w", fmt.Sprint(b.Host.Supply().CPUs()), "--pix-format", "yuv420p", "-m", "hybrid", "--temp", work + "2"},
	} {
		if _, err := exec.LookPath(peer[0]); err != nil {
			fmt.Fprintf(b.Log, "%s is not on PATH, and is left out\n", peer[0])
			continue
		} else if peer[0] == "av1an" && c != codec.H264 && c != codec.HEVC { // its options here are theirs
			continue
		}
		peers = append(peers, entrant{peer[0], func(output string) experiment.Arm {
			_ = os.Remove(output)
			return b.inTurn(ffmpeg.Command{Program: peer[0], Args: append(peer[1:], "-i", source.path, "-o", output), Env: env})
		}})
	}
	return peers, nil
}

func printVMAFs(w io.Writer, races []Race) {
	t := newTable("Source", "Codec", "Program", "Time over one encode", "Over one ffmpeg", "VMAF", "Chunks within a point", "Size")
	for _, r := range races {
		for _, l := range r.Results[2:] {
			t.AppendRow(table.Row{r.Source, r.Codec, l.Arm, fmt.Sprintf("%.2f×", l.Seconds/r.Results[0].Seconds), fmt.Sprintf("%.2f×", l.Seconds/r.Results[1].Seconds),
				fmt.Sprintf("%.1f", l.VMAF), fmt.Sprintf("%.0f%%", 100*l.Within), fmt.Sprintf("%.2f MB", l.Bytes/1e6)})
		}
	}
	fmt.Fprintf(w, "\n%s\n", t.RenderMarkdown())
}
