// Package stats says how sure a measured figure is.
//
// Every estimate comes with a 95% confidence interval, from Student's t. Give it one value for each
// independent repeat: jobs that ran side by side met the same disturbances, and count as one.
// Speeds are compared as ratios, on their logarithms, so that a ratio and its inverse are treated alike.
package stats

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Confidence is the share of such intervals that hold the true value.
const Confidence = 0.95

// Interval is an estimate and its bounds. From one value the bounds are as wide as can be; from none, all is NaN.
type Interval struct{ Estimate, Low, High float64 }

// Mean is the arithmetic mean.
func Mean(values []float64) Interval {
	if len(values) == 0 {
		return Interval{math.NaN(), math.NaN(), math.NaN()}
	}
	mean, variance := stat.MeanVariance(values, nil)
	n := float64(len(values))
	return around(mean, variance/n, n-1)
}

// GeometricMean is the mean of positive values, or of ratios.
func GeometricMean(values []float64) Interval { return Mean(logs(values)).exp() }

// PairedRatio is how many times b a is, where a[i] and b[i] are of the same round, so that drift between rounds cancels.
func PairedRatio(a, b []float64) Interval { return GeometricMean(Ratios(a, b)) }

// Ratios gives a[i] over b[i], for each round that both have.
func Ratios(a, b []float64) []float64 {
	n := min(len(a), len(b))
	return floats.DivTo(make([]float64, n), a[:n], b[:n])
}

// Differ reports whether any of several things differs from the others by more than chance: table[i][r] is thing i in round r.
// Of twenty things that are alike, one will seem to differ by its own interval. This asks once, for all of them (Fisher's F).
func Differ(table [][]float64) bool {
	if len(table) < 2 || len(table[0]) < 2 {
		return false
	}
	things, rounds := float64(len(table)), float64(len(table[0]))
	ofRound := make([]float64, len(table[0]))
	for _, row := range table {
		floats.AddScaled(ofRound, 1/things, row)
	}
	var between, within float64
	all := stat.Mean(ofRound, nil)
	for _, row := range table {
		effect := stat.Mean(row, nil) - all
		between += rounds * effect * effect
		for r, value := range row {
			residual := value - ofRound[r] - effect
			within += residual * residual
		}
	}
	f := between * (rounds - 1) / within
	return math.IsInf(f, 1) || f > 0 && distuv.F{D1: things - 1, D2: (things - 1) * (rounds - 1)}.CDF(f) > Confidence
}

// Gap is how much greater a is than b, from runs that have no rounds in common, by Welch's interval.
func Gap(a, b []float64) Interval {
	if len(a) == 0 || len(b) == 0 {
		return Mean(nil)
	}
	meanA, varianceA := stat.MeanVariance(a, nil)
	meanB, varianceB := stat.MeanVariance(b, nil)
	na, nb := float64(len(a)), float64(len(b))
	va, vb := varianceA/na, varianceB/nb
	return around(meanA-meanB, va+vb, (va+vb)*(va+vb)/(va*va/(na-1)+vb*vb/(nb-1)))
}

func around(estimate, variance, freedom float64) Interval {
	switch {
	case variance == 0:
		return Interval{estimate, estimate, estimate}
	case math.IsNaN(variance) || math.IsInf(variance, 0):
		return Interval{estimate, math.Inf(-1), math.Inf(1)}
	}
	half := distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile((1+Confidence)/2) * math.Sqrt(variance)
	return Interval{estimate, estimate - half, estimate + half}
}

func logs(values []float64) []float64 { return Of(values, math.Log) }

func (i Interval) exp() Interval {
	return Interval{math.Exp(i.Estimate), math.Exp(i.Low), math.Exp(i.High)}
}

// Bounded reports whether there were enough values to bound the estimate.
func (i Interval) Bounded() bool { return !math.IsInf(i.High, 0) && !math.IsNaN(i.High) }

// Noise reports whether a ratio cannot be told from 1.
func (i Interval) Noise() bool { return !(i.Low > 1 || i.High < 1) }

// Change writes a ratio as a difference: "+12.0% (+8.1% to +16.2%)".
func (i Interval) Change() string {
	percent := func(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }
	if !i.Bounded() {
		return percent(i.Estimate) + " (no interval)"
	}
	return fmt.Sprintf("%s (%s to %s)", percent(i.Estimate), percent(i.Low), percent(i.High))
}

// Quantile interpolates between the two values nearest to a share of the way from the least to the greatest,
// as spreadsheets do. It is NaN of no values.
func Quantile(values []float64, share float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	whole, part := math.Modf(share * float64(len(sorted)-1))
	low := int(whole)
	return sorted[low] + part*(sorted[min(low+1, len(sorted)-1)]-sorted[low])
}

// Of gives one figure of each item.
func Of[T any](items []T, figure func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = figure(item)
	}
	return values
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
