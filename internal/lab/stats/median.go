package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Median assumes nothing of the values' distribution, so it suits tail latencies, of which one in ten can be
// ten times the rest. Its bounds are two of the values, and it takes six to have any.
func Median(values []float64) Interval {
	sorted, median := slices.Sorted(slices.Values(values)), Quantile(values, 0.5)
	below, outside := distuv.Binomial{N: float64(len(values)), P: 0.5}, -1
	for len(values) > 0 && below.CDF(float64(outside+1)) <= (1-Confidence)/2 {
		outside++
	}
	if outside < 0 {
		return Interval{median, math.Inf(-1), math.Inf(1)}
	}
	return Interval{median, sorted[outside], sorted[len(sorted)-1-outside]}
}
