package main

import (
	"context"
	"fmt"
	"image/color"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"headroom/hack/score"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment"
	"headroom/internal/video/codec"
)

const usualArm = "ffmpeg medium"

// Curve runs the efforts, ffmpeg's presets and HandBrake's at the default CRF, all in one round. Two more rounds
// give the curve of ffmpeg's default, which each is held against at its own quality.
func (b *Bench) Curve(ctx context.Context, source clip, c *codec.Codec) (Race, error) {
	r, crf := Race{Part: "curve", Source: filepath.Base(source.path), Codec: c.Name}, fmt.Sprint(c.DefaultCRF)
	var entrants []entrant
	for effort := 1; effort <= codec.MostEffort; effort++ {
		entrants = append(entrants, b.ownEntrant(fmt.Sprint("Headroom ", effort), source, Setting{Codec: c}, "--effort", fmt.Sprint(effort)))
	}
	for _, preset := range c.Presets[:slices.Index(c.Presets, *slowest)+1] {
		entrants = append(entrants, b.plainEntrant("ffmpeg "+preset, source, Setting{Codec: c, Preset: preset}, c.DefaultCRF))
	}
	for _, preset := range []string{"veryfast", "medium"} {
		entrants = append(entrants, entrant{"HandBrake " + preset, func(output string) experiment.Arm {
			return b.inTurn(ffmpeg.Command{Program: "HandBrakeCLI", Args: []string{"-i", source.path, "-o", output, "-e", strings.TrimPrefix(c.Encoder, "lib"),
				"--encoder-preset", preset, "-q", crf, "--crop", "0:0:0:0", "--vfr", "-a", "none"}})
		}})
	}
	_, err := b.round(ctx, &r, source, score.NEG, entrants...)
	for _, crf := range []float64{score.CRFs(c)[0], score.CRFs(c)[2]} {
		if err == nil {
			_, err = b.round(ctx, &r, source, score.NEG, b.plainEntrant(usualArm, source, Setting{Codec: c}, crf))
		}
	}
	return r, err
}

// place is an arm's time, and its size at equal quality, over those of ffmpeg's default.
type place struct {
	program, setting string
	time             float64
	bits             [3]float64
}

func (p place) meanBits() float64 { return (p.bits[0] + p.bits[1] + p.bits[2]) / 3 }

func (r Race) places() (places []place) {
	usual := r.laps(usualArm)
	curve := []score.Scores{usual[0].Scores, usual[1].Scores, usual[2].Scores}
	for _, l := range r.Results[:len(r.Results)-2] {
		p := place{time: l.Seconds / usual[0].Seconds}
		p.program, p.setting, _ = strings.Cut(l.Arm, " ")
		for m := range p.bits {
			p.bits[m] = score.ExtraBits(curve, l.Scores, score.Metrics[m])
		}
		places = append(places, p)
	}
	return places
}

func printCurves(w io.Writer, races []Race) {
	t := newTable("Codec", "Program", "Speed", "Extra bits, VMAF-NEG", "SSIM", "PSNR", "Presets that are as small, and faster")
	for _, r := range races {
		for _, p := range r.places() {
			var better []string
			for _, other := range r.places() {
				if p.program == "Headroom" && other.program == "ffmpeg" && other.meanBits() <= p.meanBits() && other.time <= p.time {
					better = append(better, other.setting)
				}
			}
			t.AppendRow(table.Row{r.Codec, p.program + " " + p.setting, fmt.Sprintf("%.2f×", 1/p.time),
				percent(p.bits[0]), percent(p.bits[1]), percent(p.bits[2]), strings.Join(better, ", ")})
		}
	}
	fmt.Fprintf(w, "\n%s\n", t.RenderMarkdown())
}

// drawCurves writes an SVG with a panel for each codec.
func drawCurves(path string, races []Race) error {
	var panels []*plot.Plot
	for _, r := range races {
		panel, err := r.panel()
		if err != nil {
			return err
		}
		panels = append(panels, panel)
	}
	image := vgsvg.New(vg.Length(380*len(races)), 330)
	page := draw.New(image)
	page.FillPolygon(color.White, []vg.Point{page.Min, {X: page.Max.X}, page.Max, {Y: page.Max.Y}})
	for i, canvas := range plot.Align([][]*plot.Plot{panels}, draw.Tiles{Rows: 1, Cols: len(panels), PadX: 12, PadTop: 6, PadLeft: 6, PadRight: 6, PadBottom: 6}, page)[0] {
		panels[i].Draw(canvas)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = image.WriteTo(file)
	return err
}

func (r Race) panel() (*plot.Plot, error) {
	const mostBits = 0.45 // x264's ultrafast would press all the others into a line
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = r.Codec, "time, against ffmpeg's default", "extra bits for equal quality, %"
	p.X.Scale, p.Legend.Top = plot.LogScale{}, true
	p.X.Tick.Marker = plot.ConstantTicks{{Value: 0.25, Label: "0.25"}, {Value: 0.5, Label: "0.5"}, {Value: 1, Label: "1"}, {Value: 2, Label: "2"}, {Value: 4, Label: "4"}}
	p.Add(plotter.NewGrid())
	for i, program := range []string{"Headroom", "ffmpeg", "HandBrake"} {
		var points plotter.XYLabels
		for _, at := range r.places() {
			if at.program == program && at.meanBits() < mostBits {
				points.XYs, points.Labels = append(points.XYs, plotter.XY{X: at.time, Y: 100 * math.Expm1(at.meanBits())}), append(points.Labels, at.setting)
			}
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return nil, err
		}
		labels, err := plotter.NewLabels(points)
		if err != nil {
			return nil, err
		}
		ink := []color.RGBA{{0, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0, 0xff}, {0, 0x9e, 0x73, 0xff}}[i]
		line.Color, dots.Color, dots.Shape = ink, ink, draw.CircleGlyph{}
		labels.Offset = []vg.Point{{X: -9, Y: -9}, {X: 4, Y: 2}, {X: 4, Y: 9}}[i]
		for n := range labels.TextStyle {
			labels.TextStyle[n].Color = ink
		}
		p.Add(line, dots, labels)
		p.Legend.Add(program, line, dots)
	}
	return p, nil
}
