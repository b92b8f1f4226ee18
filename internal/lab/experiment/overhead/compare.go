package overhead

import (
	"context"
	"fmt"
	"io"
	"time"

	"headroom/internal/lab/stats"
)

// Comparison is the same workers, bare and in pods. Each round has a measurement of each.
type Comparison struct {
	Workers int           `json:"workers"`
	Bare    []Measurement `json:"bare"`
	Pods    []Measurement `json:"pods"`
}

// Compare swaps the order from one round to the next, so that a steady drift in the machine's speed cancels.
// The two cannot take turns as in experiment.Round: a stopped pod would still cost its runtime.
func Compare(ctx context.Context, bare, pods WorkerGroup, workers, rounds int, length time.Duration, log io.Writer) (Comparison, error) {
	c := Comparison{Workers: workers}
	arms := []struct {
		name        string
		workerGroup WorkerGroup
		results     *[]Measurement
	}{{"in pods", pods, &c.Pods}, {"bare", bare, &c.Bare}} // pods first, as more can go wrong there
	for round := range rounds {
		for i := range arms {
			arm := arms[(round+i)%len(arms)]
			result, err := Measure(ctx, arm.workerGroup, workers, length)
			if err != nil {
				return c, fmt.Errorf("%s: %w", arm.name, err)
			}
			*arm.results = append(*arm.results, result)
			fmt.Fprintf(log, "Round %d of %d, %s: %.1f jobs in 30 s, %.1f%% idle\n", round+1, rounds, arm.name, result.Jobs, result.IdlePercent)
		}
	}
	return c, nil
}

// Ratio is a figure in pods over the same one bare.
func (c Comparison) Ratio(figure func(Measurement) float64) stats.Interval {
	return stats.PairedRatio(stats.Of(c.Pods, figure), stats.Of(c.Bare, figure))
}

// Effort is the CPU seconds of the whole machine for each job.
func (s Measurement) Effort() float64 {
	return 30 * float64(s.CPUs) * (100 - s.IdlePercent - s.StolenPercent) / 100 / s.Jobs
}

// DaemonCPU is what each pod adds to the node's daemons, in milliseconds a second.
func (c Comparison) DaemonCPU() stats.Interval {
	added := make([]float64, len(c.Pods))
	for i := range added {
		added[i] = (c.Pods[i].CPU(Daemon) - c.Bare[i].CPU(Daemon)) / float64(c.Workers)
	}
	return stats.Mean(added)
}
