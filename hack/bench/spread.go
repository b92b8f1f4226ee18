package main

import (
	"fmt"

	"headroom/internal/lab/stats"
)

// Spread sums up a ratio from each of a few rounds, which are too few for an interval to say much.
type Spread struct{ Mean, Low, High float64 }

// NewSpread takes the geometric mean, and the range.
func NewSpread(ratios []float64) Spread {
	return Spread{stats.GeometricMean(ratios).Estimate, stats.Quantile(ratios, 0), stats.Quantile(ratios, 1)}
}

func (s Spread) String() string { return fmt.Sprintf("%.2f× (%.2f-%.2f)", s.Mean, s.Low, s.High) }

// Percent is s as a share.
func (s Spread) Percent() string {
	return fmt.Sprintf("%.0f%% (%.0f-%.0f)", 100*s.Mean, 100*s.Low, 100*s.High)
}
