package main

import (
	"testing"

	"headroom/internal/lab/stats"
)

func TestMedianAgreesWithTheSignTestsTable(t *testing.T) {
	for n, lowest := range map[int]float64{6: 1, 9: 2, 20: 6, 100: 40} {
		values := make([]float64, n)
		for i := range values {
			values[i] = float64(n - i)
		}
		want := stats.Interval{Estimate: float64(n+1) / 2, Low: lowest, High: float64(n+1) - lowest}
		if got := median(values); got != want {
			t.Errorf("of 1 to %d: got %v, want %v", n, got, want)
		}
	}
	if median([]float64{1, 2, 3, 4, 5}).Bounded() {
		t.Error("five values bound it")
	}
}
