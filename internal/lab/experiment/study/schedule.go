package study

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"

	"headroom/internal/lab/experiment/record"
)

// Turn is a trial that is yet to run: a setting, by its place in a sweep, in a round.
type Turn struct{ Sweep, Setting, Round int }

// Next lists, in order, the trials that a run lacks and that are known to be needed. It is to be asked again
// when they are done: a search takes its next step only then.
func (s *Study) Next(run record.Run) []Turn {
	var turns []Turn
	for i, sweep := range run.Sweeps {
		var wanted []string
		if sweep.Search != nil {
			for _, finding := range run.Findings(i) {
				if finding.Next != nil {
					wanted = append(wanted, finding.Next.Name)
				}
			}
		}
		var places []int
		for at, setting := range sweep.Settings {
			if setting.Unrunnable == "" && (sweep.Search == nil || slices.Contains(wanted, setting.Name)) {
				places = append(places, at)
			}
		}
		for round := 1; round <= run.Rounds; round++ {
			for _, at := range s.Sweeps[i].order(places, round) {
				if !run.Has(i, sweep.Settings[at].Name, round) {
					turns = append(turns, Turn{i, at, round})
				}
			}
		}
	}
	return turns
}

// Later estimates the trials that searches will add to those of Next.
func Later(run record.Run) int {
	trials := 0
	for i, sweep := range run.Sweeps {
		if sweep.Search == nil {
			continue
		}
		for _, finding := range run.Findings(i) {
			if finding.Next != nil {
				trials += run.Rounds * bits.Len(uint(finding.Open/2))
			}
		}
	}
	return trials
}

// order shuffles a round, the same way each time. Every second round is the one before it backwards, which
// cancels a steady drift. Settings that can share their pods stay together, since pods take seconds to start.
func (s Sweep) order(places []int, round int) []int {
	order := slices.Clone(places)
	rand.New(rand.NewPCG(uint64((round+1)/2), 0)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	first, rank := map[string]int{}, map[int]int{}
	for i, at := range order {
		shape := s.settings[at].Shape()
		if _, seen := first[shape]; !seen {
			first[shape] = i
		}
		rank[at] = first[shape]
	}
	slices.SortStableFunc(order, func(a, b int) int { return rank[a] - rank[b] })
	if round%2 == 0 {
		slices.Reverse(order)
	}
	return order
}

// Shape is the same for settings whose pods are, and "" on this machine.
func (s Setting) Shape() string {
	if s.Where != OnCluster {
		return ""
	}
	shape := fmt.Sprint(s.CPUs, s.Memory, s.Concurrency, s.WorkersPerPod, s.Limit, s.NodeSelector, s.Values)
	if loaded := s.Rate > 0 || s.WrkThreads > 0; loaded {
		shape += fmt.Sprint(" ", s.Threads) // it may be among a chart's values
	}
	return shape
}
