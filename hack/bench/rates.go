package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/jedib0t/go-pretty/v6/table"

	"headroom/hack/score"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment"
	"headroom/internal/video/codec"
)

// Rates holds --bitrate and --target-size against ffmpeg's two passes, at a third of the codec's usual cap.
func (b *Bench) Rates(ctx context.Context, source clip, c *codec.Codec) (Race, error) {
	r, s, video := Race{Part: "rates", Source: filepath.Base(source.path), Codec: c.Name}, Setting{Codec: c}, source.Source.Video
	bitrate := float64(c.UsualCap(video.Width*video.Height, video.FrameRate.Float()) / 3000 * 1000)
	size := int64(bitrate * source.Length.Seconds() / 8)
	twoPasses := entrant{"ffmpeg", func(output string) experiment.Arm {
		var passes []ffmpeg.Command
		for _, pass := range []string{"1", "2"} {
			options := []string{"-pass", pass, "-passlogfile", filepath.Join(b.Dir, "pass")}
			if c == codec.HEVC { // whose wrapper passes on no -pass
				options = []string{"-x265-params", "log-level=error:pass=" + pass + ":stats=" + filepath.Join(b.Dir, "pass")}
			}
			passes = append(passes, b.FFmpeg(slices.Concat([]string{"-i", "file:" + source.path}, b.streams(source.Facts),
				[]string{"-c:v", c.Encoder, "-b:v", fmt.Sprint(int64(bitrate))}, options, []string{"file:" + output})...))
		}
		return b.inTurn(passes...)
	}}
	for range *rounds {
		laps, err := b.round(ctx, &r, source, "", twoPasses, b.ownEntrant("--bitrate", source, s, "--bitrate", fmt.Sprint(int64(bitrate))),
			b.ownEntrant("--target-size", source, s, "--target-size", fmt.Sprint(size)))
		if err != nil {
			return r, err
		}
		file, err := os.Stat(b.outputOf(laps[2].Arm))
		if err != nil {
			return r, err
		}
		laps[2].Miss = float64(file.Size())/float64(size) - 1
		if err := each(laps[:2], func(l *Lap) (err error) {
			l.Scores, err = b.score(ctx, source, b.outputOf(l.Arm), score.NEG)
			l.Miss = 8*l.Bytes/source.Length.Seconds()/bitrate - 1
			return err
		}); err != nil {
			return r, err
		}
	}
	return r, nil
}

func printRates(w io.Writer, races []Race) {
	t := newTable("Codec", "Program", "Speed", "Miss", "VMAF-NEG", "Worst 1%", "SSIM", "PSNR")
	for _, r := range races {
		for _, l := range r.Results[:3] {
			row := table.Row{r.Codec, l.Arm, r.speed(l.Arm), fmt.Sprintf("%+.1f%%", 100*l.Miss), "", "", "", ""}
			if l.Bytes > 0 {
				row = append(row[:4], fmt.Sprintf("%.2f", l.VMAF), fmt.Sprintf("%.1f", l.Worst), fmt.Sprintf("%.4f", l.SSIM), fmt.Sprintf("%.2f", l.PSNR))
			}
			t.AppendRow(row)
		}
	}
	fmt.Fprintf(w, "\n%s\n", t.RenderMarkdown())
}
