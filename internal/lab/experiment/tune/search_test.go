package tune

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/pool"
	"headroom/internal/machine/topology"
	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

func machine(cpus int, memory int64) placement.Supply {
	all := pool.FirstCPUs(cpus)
	return placement.Supply{Machine: topology.Flat(all), Allowed: all, Memory: memory}
}

func gibibyte(int) int64 { return 1 << 30 }

func TestShapes(t *testing.T) {
	for _, c := range []struct {
		supply placement.Supply
		want   string
	}{
		{machine(1, 0), "[{1 1 0s} {1 2 0s} {2 1 0s}]"},
		{machine(2, 0), "[{2 1 0s} {1 2 0s} {2 2 0s} {3 1 0s}]"},
		{machine(8, 0), "[{8 1 0s} {4 2 0s} {2 4 0s} {1 8 0s} {8 2 0s} {12 1 0s}]"},
		{machine(8, 2<<30), "[{2 4 0s} {1 8 0s} {2 8 0s}]"},
	} {
		if got := fmt.Sprint(shapes(c.supply, gibibyte)); got != c.want {
			t.Errorf("on %d CPUs: got %s, want %s", c.supply.CPUs(), got, c.want)
		}
	}
}

// model is a contest on a machine whose speed drifts from round to round, and whose trials are each off by up to 1%.
func model(seed uint64, cost func(Choice) timing) (c *contest, runs *int) {
	random, runs := rand.New(rand.NewPCG(seed, 0)), new(int)
	c = &contest{space: space{shapes(machine(16, 0), gibibyte), 10 * time.Second, time.Hour}}
	c.race = func(_ int, field []Choice) (timings []timing, _ error) {
		drift := 0.7 + 0.6*random.Float64()
		for _, choice := range field {
			t := cost(choice)
			t.seconds *= drift * (0.99 + 0.02*random.Float64())
			timings, *runs = append(timings, t), *runs+1
		}
		return timings, nil
	}
	return c, runs
}

func TestSearchComesNearTheBestInAQuarterOfTheRuns(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		ofShape, ofChunk := map[Choice]float64{}, map[time.Duration]float64{}
		for _, shape := range shapes(machine(16, 0), gibibyte) {
			ofShape[shape] = rapid.Float64Range(1, 1.5).Draw(t, "shape")
		}
		for _, chunk := range []time.Duration{0, 10, 20, 40} {
			ofChunk[chunk*time.Second] = rapid.Float64Range(1, 1.15).Draw(t, "chunk")
		}
		cost := func(c Choice) timing {
			return timing{seconds: ofShape[Choice{Workers: c.Workers, Threads: c.Threads}] * ofChunk[c.Chunk]}
		}
		seed := rapid.Uint64().Draw(t, "seed")
		full, swept := model(seed, cost)
		quick, searched := model(seed, cost)
		if full.sweep() != nil || quick.search(func() int { return *swept/4 - *searched }) != nil {
			t.Fatal("the model cannot fail")
		}
		// A lead of 4% is not taken for more than noise, and the noise can hide 2% more.
		if best, got := cost(full.ranked()[0].Choice), cost(quick.winner().Choice); got.seconds > 1.06*best.seconds || 4**searched > *swept {
			t.Fatalf("chose %v at %.3f against %.3f, in %d runs of %d", quick.winner().Choice, got.seconds, best.seconds, *searched, *swept)
		}
	})
}

func TestNoiseSeldomDisplacesTheUsualChoice(t *testing.T) {
	displaced := 0
	for seed := range uint64(100) {
		c, _ := model(seed, func(Choice) timing { return timing{seconds: 1} })
		if _ = c.search(func() int { return 100 }); c.winner() != c.entries[0] {
			displaced++
		}
	}
	if displaced > 10 {
		t.Errorf("it was displaced %d times in 100", displaced)
	}
}

func TestSpeedIsNotBoughtWithSize(t *testing.T) {
	c, _ := model(1, func(choice Choice) timing {
		if choice.Chunk == 10*time.Second {
			return timing{seconds: 0.5, bytes: 105}
		}
		return timing{seconds: 1 + float64(choice.Threads), bytes: 100}
	})
	_ = c.search(func() int { return 100 })
	if c.winner().Chunk == 10*time.Second || !slices.ContainsFunc(c.entries, func(e *Entry) bool { return e.Flaw != "" }) {
		t.Errorf("chose %+v", c.winner())
	}
}

func TestOneRoundIsNotedAsTooFew(t *testing.T) {
	c, _ := model(1, func(Choice) timing { return timing{seconds: 1} })
	_ = c.run(0, c.shapes)
	notes := (&Tuner{supply: machine(16, 0)}).conclude(c).Notes
	if !slices.Contains(notes, diag.Text(diag.ShortBudget, "There was time for one round, which cannot tell a difference from noise.")) {
		t.Errorf("got %q", notes)
	}
}
