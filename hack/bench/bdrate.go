package main

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/interp"
)

// Point is one encode on a curve of size against quality.
type Point struct{ Bytes, Quality float64 }

// BDRate is Bjøntegaard's measure: how much larger the tested encodes are than the base at equal quality,
// averaged over the qualities that both reach. 0.02 is 2% larger. It is NaN unless each curve has three
// distinct qualities and the two overlap.
func BDRate(base, tested []Point) float64 {
	var curves [2]interp.FritschButland
	low, high := math.Inf(-1), math.Inf(1)
	for i, points := range [][]Point{base, tested} {
		points = slices.SortedFunc(slices.Values(points), func(a, b Point) int { return cmp.Compare(a.Quality, b.Quality) })
		points = slices.CompactFunc(points, func(a, b Point) bool { return a.Quality == b.Quality })
		var qualities, sizes []float64
		for _, p := range points {
			qualities, sizes = append(qualities, p.Quality), append(sizes, math.Log(p.Bytes))
		}
		if len(points) < 3 || curves[i].Fit(qualities, sizes) != nil {
			return math.NaN()
		}
		low, high = max(low, qualities[0]), min(high, qualities[len(qualities)-1])
	}
	if low >= high {
		return math.NaN()
	}
	const steps = 200
	sum := 0.0
	for step := range steps {
		quality := low + (high-low)*(float64(step)+0.5)/steps
		sum += curves[1].Predict(quality) - curves[0].Predict(quality)
	}
	return math.Expm1(sum / steps)
}
