package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/jedib0t/go-pretty/v6/table"

	"headroom/internal/lab/experiment"
)

// Builds holds this build against another, on one source in one codec.
type Builds struct {
	Source string        `json:"source"`
	Codec  string        `json:"codec"`
	Rounds []BuildsRound `json:"rounds"`
}

func (b Builds) of() [2]string { return [2]string{b.Source, b.Codec} }

// BuildsRound has this build's figure first.
type BuildsRound struct {
	Seconds [2]float64 `json:"seconds"`
	Usage   [2]Usage   `json:"usage"`
}

// Against encodes a source with this build and with another, in a round for each CRF.
func (b *Bench) Against(ctx context.Context, program, path string, s Setting) (Builds, error) {
	other, result := *b, Builds{Source: filepath.Base(path), Codec: s.Codec.Name, Rounds: make([]BuildsRound, len(s.CRFs))}
	other.Headroom = program
	for round, crf := range s.CRFs {
		r, at := &result.Rounds[round], Setting{s.Codec, s.Preset, []float64{crf}}
		seconds, err := experiment.Round(ctx, round,
			b.headroom(path, at, b.Output("this"), &r.Usage[0]), other.headroom(path, at, b.Output("other"), &r.Usage[1]))
		if err != nil {
			return result, err
		}
		copy(r.Seconds[:], seconds)
		fmt.Fprintf(b.Log, "%s in %s, with this build and the other: %.2f s\n", result.Source, result.Codec, seconds)
	}
	return result, nil
}

func printBuilds(w io.Writer, all []Builds) {
	if len(all) == 0 {
		return
	}
	t := newTable("Source", "Codec", "Time against the other build", "CPU time")
	for _, b := range all {
		percent := func(ratio func(BuildsRound) float64) string {
			spread := over(b.Rounds, ratio)
			return fmt.Sprintf("%+.1f%% (%+.1f to %+.1f)", 100*spread.Mean-100, 100*spread.Low-100, 100*spread.High-100)
		}
		cpu := func(u Usage) float64 { return u.OwnCPU + u.FFmpegCPU }
		t.AppendRow(table.Row{b.Source, b.Codec,
			percent(func(r BuildsRound) float64 { return r.Seconds[0] / r.Seconds[1] }),
			percent(func(r BuildsRound) float64 { return cpu(r.Usage[0]) / cpu(r.Usage[1]) })})
	}
	fmt.Fprintf(w, "\n%s\n", t.RenderMarkdown())
}
