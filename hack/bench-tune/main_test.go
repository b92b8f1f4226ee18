package main

import (
	"testing"

	"headroom/internal/lab/stats"
)

func TestAWideIntervalDoesNotExcuseASlowChoice(t *testing.T) {
	best := []float64{10, 10, 10, 10}
	if slow := stats.PairedRatio(best, []float64{9, 13, 10, 12}); !slow.Noise() || near(slow) {
		t.Errorf("%s passes, or is no noise", slow.Change())
	}
	if same := stats.PairedRatio(best, best); !near(same) {
		t.Error("the best choice fails")
	}
}
