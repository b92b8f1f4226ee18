package tune

import (
	"cmp"
	"slices"
	"time"

	"headroom/internal/lab/profile"
	"headroom/internal/lab/stats"
	"headroom/internal/machine/placement"
)

// Choice is a number of workers, their threads, and a length of chunk.
type Choice = profile.Choice

const (
	maxRounds   = 6
	sweepRounds = 4
	// maxGrowth is how much larger an output a chunk length may give than the planner's cuts do.
	maxGrowth = 1.02
)

// shapes lists the workers and threads worth trying. The first is the usual choice, and the nearest to it follow.
func shapes(supply placement.Supply, memory func(threads int) int64) []Choice {
	choose := func(workers, threads int) Choice {
		shape := placement.Choose(supply, placement.Demand{Workers: workers, Threads: threads, Pieces: 1 << 20, WorkerMemory: memory})
		return Choice{Workers: shape.Workers, Threads: shape.Threads}
	}
	usual := choose(0, 0)
	all := []Choice{usual}
	for _, threads := range []int{2, 1, 4, 3, 6, 8, 12, 16} {
		// Widths that leave over an eighth of the CPUs idle cannot win.
		if c := choose(0, threads); threads <= supply.CPUs() && 8*c.Workers*threads >= 7*usual.Workers*usual.Threads {
			all = append(all, c)
		}
	}
	// An encoder that waits on itself gains from spare threads, and one that waits on its input from spare workers.
	all = append(all, choose(usual.Workers, 2*usual.Threads), choose(usual.Workers+(usual.Workers+1)/2, usual.Threads))
	var distinct []Choice
	for _, c := range all {
		if !slices.Contains(distinct, c) {
			distinct = append(distinct, c)
		}
	}
	return distinct
}

// space is all that could be tried on a sample.
type space struct {
	shapes []Choice
	// interval is the encoder's between keyframes, and length the sample's.
	interval, length time.Duration
}

// chunked gives a shape each length of chunk that costs no keyframes, and that the sample has one of for each worker.
func (s space) chunked(shape Choice) (all []Choice) {
	for _, times := range []time.Duration{1, 2, 4} {
		if chunk := (times * s.interval).Truncate(time.Millisecond); chunk > 0 && time.Duration(max(2, shape.Workers))*chunk <= s.length {
			all = append(all, Choice{Workers: shape.Workers, Threads: shape.Threads, Chunk: chunk})
		}
	}
	return all
}

// timing is one encode of the sample.
type timing struct {
	seconds float64
	bytes   int64
	// flaw says why it does not count.
	flaw string
}

// Entry is how one choice did.
type Entry struct {
	Choice
	// Seconds has a value for each round that it was in, and Usual the usual choice's in those rounds.
	Seconds, Usual []float64
	Bytes          int64
	// Flaw says why it cannot be chosen.
	Flaw string
}

// Speed is its speed over the usual choice's.
func (e *Entry) Speed() stats.Interval { return stats.PairedRatio(e.Usual, e.Seconds) }

// significantlyFaster reports whether it is faster than the usual choice by more than noise. Few rounds give
// too wide an interval to tell, so a clear lead in every one of them serves as well.
func (e *Entry) significantlyFaster() bool {
	lead := 1.04
	if len(e.Seconds) == 1 {
		lead = 1.15
	}
	always := true
	for i := range e.Seconds {
		always = always && e.Usual[i] >= lead*e.Seconds[i]
	}
	// The interval is looked at after each round, so by chance it often shuts out a very small lead.
	speed := e.Speed()
	return e.Flaw == "" && (always || speed.Low > 1 && speed.Estimate >= 1.015)
}

// contest is the entries so far. The first is the usual choice, which is in every round.
type contest struct {
	space
	// race runs one round.
	race    func(round int, field []Choice) ([]timing, error)
	entries []*Entry
}

func (c *contest) find(choice Choice) *Entry {
	if at := slices.IndexFunc(c.entries, func(e *Entry) bool { return e.Choice == choice }); at >= 0 {
		return c.entries[at]
	}
	return nil
}

func (c *contest) run(round int, field []Choice) error {
	timings, err := c.race(round, field)
	if err != nil {
		return err
	}
	for i, t := range timings {
		e := c.find(field[i])
		if e == nil {
			e = &Entry{Choice: field[i]}
			c.entries = append(c.entries, e)
		}
		e.Seconds, e.Usual, e.Bytes = append(e.Seconds, t.seconds), append(e.Usual, timings[0].seconds), t.bytes
		e.Flaw = cmp.Or(e.Flaw, t.flaw)
		if planned := c.find(Choice{Workers: e.Workers, Threads: e.Threads}); float64(e.Bytes) > maxGrowth*float64(planned.Bytes) {
			e.Flaw = cmp.Or(e.Flaw, "a larger output")
		}
	}
	return nil
}

// ranked lists the entries from the fastest down, and those with a flaw last.
func (c *contest) ranked() []*Entry {
	return slices.SortedStableFunc(slices.Values(c.entries), func(a, b *Entry) int {
		return cmp.Or(min(1, len(a.Flaw))-min(1, len(b.Flaw)), cmp.Compare(b.Speed().Estimate, a.Speed().Estimate))
	})
}

// winner is the usual choice, unless another convinces.
func (c *contest) winner() *Entry {
	ranked := c.ranked()
	if at := slices.IndexFunc(ranked, (*Entry).significantlyFaster); at >= 0 {
		return ranked[at]
	}
	return c.entries[0]
}

// sweep runs every shape with every length of chunk.
func (c *contest) sweep() error {
	field := slices.Clone(c.shapes)
	for _, shape := range c.shapes {
		field = append(field, c.chunked(shape)...)
	}
	for round := range sweepRounds {
		if err := c.run(round, field); err != nil {
			return err
		}
	}
	return nil
}

// search races the shapes, and tries lengths of chunk only on the one that leads. Those that fall behind drop out.
// affords tells how many more encodes there is time for.
func (c *contest) search(affords func() int) error {
	field := c.shapes
	for round := 0; round < maxRounds && len(field) > 1; round++ {
		if field = field[:min(len(field), max(0, affords()))]; len(field) < 2 {
			break
		}
		if err := c.run(round, field); err != nil {
			return err
		}
		field = c.next()
	}
	return nil
}

// next is the field for another round, those that matter most first.
func (c *contest) next() []Choice {
	ranked, usual := c.ranked(), c.entries[0]
	leader := ranked[0]
	field := []Choice{usual.Choice}
	for _, e := range ranked {
		speed, margin := e.Speed(), 0.97
		if len(e.Seconds) == 1 {
			margin = 0.93
		}
		if e != usual && e.Flaw == "" && speed.High >= 1 && speed.Estimate >= margin*leader.Speed().Estimate && len(field) <= 3 {
			field = append(field, e.Choice)
		}
	}
	untried := slices.DeleteFunc(slices.Concat(c.chunked(leader.Choice), c.shapes), func(choice Choice) bool { return c.find(choice) != nil })
	if len(untried) == 0 && len(field) == 2 && c.find(field[1]).significantlyFaster() && c.find(field[1]).Speed().Low > 1 {
		return nil
	}
	return slices.Insert(field, min(2, len(field)), untried...)
}
