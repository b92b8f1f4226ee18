package stats

import "testing"

func TestMedianAgreesWithTheSignTestsTable(t *testing.T) {
	for n, lowest := range map[int]float64{6: 1, 9: 2, 20: 6, 100: 40} {
		values := make([]float64, n)
		for i := range values {
			values[i] = float64(n - i)
		}
		if got, want := Median(values), (Interval{float64(n+1) / 2, lowest, float64(n+1) - lowest}); got != want {
			t.Errorf("of 1 to %d: got %v, want %v", n, got, want)
		}
	}
	if Median([]float64{1, 2, 3, 4, 5}).Bounded() {
		t.Error("five values bound it")
	}
}
