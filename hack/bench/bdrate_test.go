package main

import (
	"math"
	"testing"
)

func TestBDRate(t *testing.T) {
	// Size doubles every 3 dB, and the two curves are sampled at different qualities.
	curve := func(factor float64, qualities ...float64) (points []Point) {
		for _, q := range qualities {
			points = append(points, Point{factor * math.Exp2(q/3), q})
		}
		return points
	}
	base := curve(1, 42, 39, 36, 33)
	if got := BDRate(base, curve(1.03, 41, 38.5, 35, 32)); math.Abs(got-0.03) > 1e-6 {
		t.Errorf("got %v, want 0.03", got)
	}
	for _, tested := range [][]Point{curve(1, 50, 51, 52), curve(1, 36, 36, 39)} {
		if got := BDRate(base, tested); !math.IsNaN(got) {
			t.Errorf("%v: got %v", tested, got)
		}
	}
}

func TestSpread(t *testing.T) {
	if got := NewSpread([]float64{0.5, 2, 1}).String(); got != "1.00× (0.50-2.00)" {
		t.Errorf("got %s", got)
	}
}
