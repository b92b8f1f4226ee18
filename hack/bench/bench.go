package main

import (
	"context"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment"
	"headroom/internal/lab/experiment/footage"
	"headroom/internal/machine/host"
	"headroom/internal/video/codec"
)

// Bench holds Headroom against plain ffmpeg.
type Bench struct {
	// The generator's directory also holds the outputs.
	footage.Generator
	Host *host.Host
	// Scorer is an ffmpeg with libvmaf.
	Headroom, Scorer string
	// Container is the outputs' extension, and Audio the audio codec, or "copy", of every arm.
	Container, Audio string
}

// Settings are those of the published figures. Each CRF is a round, so one set of runs gives both the
// speed with its spread and the curve of size against quality.
var Settings = []Setting{
	{codec.H264, "medium", []float64{23, 26, 29, 32}},
	{codec.HEVC, "fast", []float64{25, 28, 31, 34}},
	{codec.AV1, "10", []float64{30, 35, 40, 45}},
	{codec.VP9, "5", []float64{32, 39, 46, 53}},
}

// Trial is one round of the comparison. Times are in seconds.
type Trial struct {
	CRF      float64 `json:"crf"`
	Plain    float64 `json:"plain_seconds"`
	Headroom float64 `json:"headroom_seconds"`
	// Ceiling is when the last of its encodes ended, and Balanced when they ended on average. Both are 0 where it did not run.
	Ceiling         float64 `json:"ceiling_seconds"`
	Balanced        float64 `json:"balanced_seconds"`
	PlainQuality    Quality `json:"plain_quality"`
	HeadroomQuality Quality `json:"headroom_quality"`
	Usage           Usage   `json:"usage"`
}

// Comparison is all rounds of one setting on one source.
type Comparison struct {
	Source string  `json:"source"`
	Codec  string  `json:"codec"`
	Preset string  `json:"preset"`
	Frames int     `json:"frames"`
	Trials []Trial `json:"trials"`
}

// Output is the file that an arm last wrote.
func (b *Bench) Output(arm string) string { return filepath.Join(b.Dir, arm+"."+b.Container) }

// excerpt copies the first seconds of a source.
func (b *Bench) excerpt(ctx context.Context, path, seconds string) (string, footage.Facts, error) {
	short := b.Output("first-" + seconds + "s")
	if err := b.FFmpeg("-i", "file:"+path, "-t", seconds, "-sn", "-c", "copy", "file:"+short).Run(ctx, ffmpeg.Anywhere, nil); err != nil {
		return "", footage.Facts{}, err
	}
	facts, err := footage.Read(ctx, b.Tool, short)
	return short, facts, err
}

// Compare runs one round for each of a setting's CRFs. The ceiling takes part in every second one.
func (b *Bench) Compare(ctx context.Context, path string, s Setting) (Comparison, error) {
	c := Comparison{Source: filepath.Base(path), Codec: s.Codec.Name, Preset: s.Preset}
	source, err := footage.Read(ctx, b.Tool, path)
	if err != nil {
		return c, err
	}
	c.Frames = len(source.Index.Frames)
	for round, crf := range s.CRFs {
		t, withCeiling := Trial{CRF: crf}, round%2 == 1
		fmt.Fprintf(b.Log, "%s, %s %s, CRF %g: ", c.Source, c.Codec, c.Preset, crf)
		arms := []experiment.Arm{
			b.headroom(path, s, b.Output("headroom"), &t.Usage, "--crf", fmt.Sprint(crf)),
			b.plain(source, path, s, crf, b.Output("ffmpeg")),
		}
		if withCeiling {
			arms = append(arms, b.ceiling(source, path, s, crf, Variant{}, &t.Balanced))
		}
		seconds, err := experiment.Round(ctx, round, arms...)
		if err != nil {
			return c, err
		}
		t.Headroom, t.Plain = seconds[0], seconds[1]
		fmt.Fprintf(b.Log, "Headroom %.1f s, ffmpeg %.1f s", t.Headroom, t.Plain)
		if withCeiling {
			t.Ceiling = seconds[2]
			fmt.Fprintf(b.Log, ", ceiling %.1f s", t.Ceiling)
		}
		fmt.Fprintln(b.Log)
		var group errgroup.Group
		for arm, into := range map[string]*Quality{"headroom": &t.HeadroomQuality, "ffmpeg": &t.PlainQuality} {
			group.Go(func() (err error) {
				*into, err = b.quality(ctx, source, path, b.Output(arm))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return c, err
		}
		c.Trials = append(c.Trials, t)
	}
	return c, nil
}

// Scaling is one round of a source against the same ten times over.
type Scaling struct {
	Short float64 `json:"short_seconds"`
	Long  float64 `json:"long_seconds"`
	// Usage is the long run's.
	Usage Usage `json:"usage"`
}

// Scale uses the fastest preset of x264, where Headroom's own work is the largest part of the whole.
func (b *Bench) Scale(ctx context.Context, path string, rounds int) ([]Scaling, error) {
	source, err := footage.Read(ctx, b.Tool, path)
	if err != nil {
		return nil, err
	}
	long, err := b.Looped(ctx, path, 10*source.Length)
	if err != nil {
		return nil, err
	}
	fastest := Setting{Codec: codec.H264, Preset: codec.H264.Presets[0]}
	scalings := make([]Scaling, rounds)
	for round := range scalings {
		s := &scalings[round]
		// The short one runs ten times, so that both arms last through the same drift in the machine's speed.
		short := b.headroom(path, fastest, b.Output("short"), new(Usage))
		seconds, err := experiment.Round(ctx, round, func(ctx context.Context, turn *experiment.Turn) (err error) {
			for i := 0; i < 10 && err == nil; i++ {
				err = short(ctx, turn)
			}
			return err
		}, b.headroom(long, fastest, b.Output("long"), &s.Usage))
		if err != nil {
			return nil, err
		}
		s.Short, s.Long = seconds[0]/10, seconds[1]
		fmt.Fprintf(b.Log, "%s: once %.1f s, ten times over %.1f s\n", filepath.Base(path), s.Short, s.Long)
	}
	return scalings, nil
}
