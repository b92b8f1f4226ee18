package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestMeanAgreesWithTheTable(t *testing.T) {
	// The standard error is sqrt(2.5/5), and t at 4 degrees of freedom is 2.776.
	got := Mean([]float64{1, 2, 3, 4, 5})
	if got.Estimate != 3 || math.Abs(got.High-3-2.776*math.Sqrt(0.5)) > 0.001 {
		t.Errorf("got %+v", got)
	}
}

func TestIntervalsHoldTheTruth95TimesIn100(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const runs, truth = 2000, 1.1
	held := map[string]int{}
	for range runs {
		var a, b, driftingA, driftingB []float64
		for range 5 {
			x, y, drift := truth*math.Exp(0.05*random.NormFloat64()), math.Exp(0.02*random.NormFloat64()), 1+random.Float64()
			a, b, driftingA, driftingB = append(a, x), append(b, y), append(driftingA, x*drift), append(driftingB, y*drift)
		}
		for name, i := range map[string]Interval{"paired": PairedRatio(driftingA, driftingB), "unpaired": unpairedRatio(a, b)} {
			if i.Low <= truth && truth <= i.High {
				held[name]++
			}
		}
	}
	for _, name := range []string{"paired", "unpaired"} {
		if share := float64(held[name]) / runs; share < 0.935 || share > 0.965 {
			t.Errorf("the %s interval held the truth %.3f of the time", name, share)
		}
	}
}

func TestManyThingsThatAreAlikeSeldomDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	const runs = 2000
	for lead, want := range map[float64][2]float64{0: {0.035, 0.065}, 6: {0.99, 1}} {
		found := 0.0
		for range runs {
			table := make([][]float64, 20)
			for i := range table {
				for round := range 3 {
					table[i] = append(table[i], 50*float64(round)+random.NormFloat64())
				}
			}
			if floats.AddConst(lead, table[7]); Differ(table) {
				found++
			}
		}
		if share := found / runs; share < want[0] || share > want[1] {
			t.Errorf("with a lead of %v deviations, they differed %.3f of the time", lead, share)
		}
	}
}

func TestNoise(t *testing.T) {
	for name, c := range map[string]struct {
		ratio  Interval
		noise  bool
		change string
	}{
		"a steady gain":    {PairedRatio([]float64{11, 22, 33}, []float64{10, 20, 30}), false, "+10.0% (+10.0% to +10.0%)"},
		"one round":        {PairedRatio([]float64{20}, []float64{10}), true, "+100.0% (no interval)"},
		"one on a side":    {unpairedRatio([]float64{20}, []float64{10, 10}), true, "+100.0% (no interval)"},
		"up, then down":    {PairedRatio([]float64{11, 10}, []float64{10, 11}), true, "+0.0% (-70.2% to +235.7%)"},
		"no spread at all": {unpairedRatio([]float64{5, 5}, []float64{10, 10}), false, "-50.0% (-50.0% to -50.0%)"},
	} {
		if c.ratio.Noise() != c.noise || c.ratio.Change() != c.change {
			t.Errorf("%s: %s, noise %v", name, c.ratio.Change(), c.ratio.Noise())
		}
	}
	if !unpairedRatio(nil, []float64{1}).Noise() {
		t.Error("nothing measured is a difference")
	}
}

func TestQuantile(t *testing.T) {
	for share, want := range map[float64]float64{0: 1, 0.25: 1.75, 0.5: 2.5, 1: 4} {
		if got := Quantile([]float64{4, 1, 3, 2}, share); got != want {
			t.Errorf("at %v: %v, want %v", share, got, want)
		}
	}
}

func unpairedRatio(a, b []float64) Interval { return Gap(logs(a), logs(b)).exp() }
