package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"headroom/internal/lab/stats"
)

// median assumes nothing of the values' distribution, so it suits tail latencies, of which one in ten can be
// ten times the rest. Its bounds are two of the values, and it takes six to have any.
func median(values []float64) stats.Interval {
	sorted, middle := slices.Sorted(slices.Values(values)), stats.Quantile(values, 0.5)
	below, outside := distuv.Binomial{N: float64(len(values)), P: 0.5}, -1
	for len(values) > 0 && below.CDF(float64(outside+1)) <= (1-stats.Confidence)/2 {
		outside++
	}
	if outside < 0 {
		return stats.Interval{Estimate: middle, Low: math.Inf(-1), High: math.Inf(1)}
	}
	return stats.Interval{Estimate: middle, Low: sorted[outside], High: sorted[len(sorted)-1-outside]}
}
