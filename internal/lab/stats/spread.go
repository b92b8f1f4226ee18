package stats

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Of gives one figure of each item.
func Of[T any](items []T, figure func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = figure(item)
	}
	return values
}

// Spread sums up a ratio from each of a few rounds, which are too few for an interval to say much.
type Spread struct{ Mean, Low, High float64 }

// NewSpread takes the geometric mean, and the range.
func NewSpread(ratios []float64) Spread {
	return Spread{GeometricMean(ratios).Estimate, Quantile(ratios, 0), Quantile(ratios, 1)}
}

func (s Spread) String() string { return fmt.Sprintf("%.2f× (%.2f-%.2f)", s.Mean, s.Low, s.High) }

// Percent is s as a share.
func (s Spread) Percent() string {
	return fmt.Sprintf("%.0f%% (%.0f-%.0f)", 100*s.Mean, 100*s.Low, 100*s.High)
}

// Percentiles gives for each fraction the least value that so many do not exceed. It sorts the values in place, as they may be millions.
func Percentiles[T cmp.Ordered](values []T, fractions ...float64) []T {
	slices.Sort(values)
	found := make([]T, len(fractions))
	for i, fraction := range fractions {
		if len(values) > 0 {
			found[i] = values[int(math.Ceil(fraction*float64(len(values))))-1]
		}
	}
	return found
}
