// Package experiment is the one measuring harness.
//
// A machine's speed drifts by more than most effects worth measuring. So a figure here is always a
// ratio of arms that took turns within one round, and it comes with its spread over the rounds.
package experiment

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Ratio sums up one ratio from each round.
type Ratio struct{ Mean, Low, High float64 }

// NewRatio takes the geometric mean, which treats a ratio and its inverse alike, and the range.
func NewRatio(ratios []float64) Ratio {
	if len(ratios) == 0 {
		return Ratio{math.NaN(), math.NaN(), math.NaN()}
	}
	return Ratio{stat.GeometricMean(ratios, nil), slices.Min(ratios), slices.Max(ratios)}
}

func (r Ratio) String() string { return fmt.Sprintf("%.2f× (%.2f-%.2f)", r.Mean, r.Low, r.High) }

// Percent is r as a share.
func (r Ratio) Percent() string {
	return fmt.Sprintf("%.0f%% (%.0f-%.0f)", 100*r.Mean, 100*r.Low, 100*r.High)
}
