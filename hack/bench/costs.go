package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment"
)

// Costs is one round of what comes on top of encoding. Times are in seconds.
type Costs struct {
	// Least and LeastPlain are the times of a job with next to nothing to encode.
	Least      float64 `json:"least_seconds"`
	LeastPlain float64 `json:"least_plain_seconds"`
	// Quick and Full are encodes with those checks, and Verify is that command alone.
	Quick  float64 `json:"quick_seconds"`
	Full   float64 `json:"full_seconds"`
	Verify float64 `json:"verify_seconds"`
	// Usage is the quick encode's.
	Usage        Usage `json:"usage"`
	ProgramBytes int64 `json:"program_bytes"`
}

// Cost encodes a tenth of a second of a source, and ten seconds of it, to H.264.
func (b *Bench) Cost(ctx context.Context, path string, rounds int) ([]Costs, error) {
	least, facts, err := b.excerpt(ctx, path, "0.1")
	if err != nil {
		return nil, err
	}
	if path, _, err = b.excerpt(ctx, path, "10"); err != nil {
		return nil, err
	}
	program, err := os.Stat(b.Headroom)
	if err != nil {
		return nil, err
	}
	s, judged := Settings[0], b.Output("judged")
	if _, err := experiment.Round(ctx, 0, b.headroom(path, s, judged, new(Usage))); err != nil {
		return nil, err
	}
	costs := make([]Costs, rounds)
	for round := range costs {
		c := &costs[round]
		seconds, err := experiment.Round(ctx, round,
			b.headroom(least, s, b.Output("least"), new(Usage)), b.plain(facts, least, s, s.CRFs[0], b.Output("ffmpeg")),
			b.headroom(path, s, b.Output("quick"), &c.Usage), b.headroom(path, s, b.Output("full"), new(Usage), "--verify", "full"),
			b.inTurn(ffmpeg.Command{Program: b.Headroom, Args: []string{"verify", "--quiet", "--ffmpeg", b.Tool.FFmpeg, "--", path, judged}}))
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(b.Log, "The least job, in Headroom and ffmpeg; the quick check, the full one, and verify: %.2f s\n", seconds)
		c.Least, c.LeastPlain, c.Quick, c.Full, c.Verify, c.ProgramBytes = seconds[0], seconds[1], seconds[2], seconds[3], seconds[4], program.Size()
	}
	return costs, nil
}

func printCosts(w io.Writer, costs []Costs) {
	if len(costs) == 0 {
		return
	}
	least := over(costs, func(c Costs) float64 { return c.Least })
	fmt.Fprintf(w, "\nA tenth of a second of video takes %.2f s (%.2f-%.2f), or %s as long as in ffmpeg.\n",
		least.Mean, least.Low, least.High, over(costs, func(c Costs) float64 { return c.Least / c.LeastPlain }))
	fmt.Fprintf(w, "Against an encode with the quick check, one with the full check takes %s as long, and verify alone %s.\n",
		over(costs, func(c Costs) float64 { return c.Full / c.Quick }), over(costs, func(c Costs) float64 { return c.Verify / c.Quick }))
	fmt.Fprintf(w, "The program has %s, and its own process peaks at %s.\n", humanize.Bytes(uint64(costs[0].ProgramBytes)),
		humanize.Bytes(uint64(over(costs, func(c Costs) float64 { return float64(c.Usage.OwnPeak) }).High)))
}
