package colocate

import (
	"cmp"
	"slices"
	"time"

	"headroom/api/v1alpha1"
)

// Candidate is a best-effort pod, as far as eviction goes.
type Candidate struct {
	Priority int32
	Started  time.Time
	Demand   Demand
	// Memory is its working set.
	Memory int64
	// Leaving says that it is being deleted, and Refused that the API server has lately refused to evict it.
	Leaving, Refused bool
	// OverLimit says that it grew beyond its batch memory before it had that limit, which cgroup v1 then refuses.
	OverLimit bool
}

// Memory is how much of some memory is in use.
type Memory struct{ Used, Total int64 }

// Excess is how much has to be freed, or 0.
func (m Memory) Excess(p v1alpha1.EvictionPolicy) int64 {
	if m.Total == 0 || m.Used <= m.Total/100*int64(p.MemoryPercent) {
		return 0
	}
	return m.Used - m.lowWatermark(p)
}

// lowWatermark is the use that evictions bring it back to.
func (m Memory) lowWatermark(p v1alpha1.EvictionPolicy) int64 {
	return m.Total / 100 * int64(p.MemoryPercent-5)
}

// Eviction is a candidate, by its index, that has to leave.
type Eviction struct {
	Candidate int
	Reason    Reason
}

// Starvation is how long best-effort pods have gone short. It is 0 while they have not.
func Starvation(before time.Duration, p v1alpha1.EvictionPolicy, candidates []Candidate, available float64, elapsed time.Duration) time.Duration {
	if !starving(p, candidates, available) {
		return 0
	}
	return before + elapsed
}

func starving(p v1alpha1.EvictionPolicy, candidates []Candidate, available float64) bool {
	var asked int64
	for _, t := range candidates {
		if !t.Leaving {
			asked += t.Demand.CPU()
		}
	}
	return 1000*available < share(p.StarvedPercent)*float64(asked)
}

// Evictions picks as few candidates as will do. The memories are those that can run short: the node's, and that of all its pods.
// Available is the CPUs that best-effort work could use.
func Evictions(p v1alpha1.EvictionPolicy, candidates []Candidate, memories []Memory, available float64, starved time.Duration) (evictions []Eviction) {
	var excess int64
	for _, m := range memories {
		excess = max(excess, m.Excess(p))
	}
	candidates = slices.Clone(candidates)
	evict := func(i int, reason Reason) {
		evictions, candidates[i].Leaving, excess = append(evictions, Eviction{i, reason}), true, excess-candidates[i].Memory
	}
	for i, t := range candidates {
		if t.Leaving {
			excess -= t.Memory
		} else if t.OverLimit && !t.Refused {
			evict(i, OverMemoryLimit)
		}
	}
	for _, i := range evictionOrder(candidates, func(a, b Candidate) int { return cmp.Compare(b.Memory, a.Memory) }) {
		if excess > 0 {
			evict(i, MemoryPressure)
		}
	}
	// The youngest have least to lose.
	for _, i := range evictionOrder(candidates, func(a, b Candidate) int { return b.Started.Compare(a.Started) }) {
		if p.StarvedSeconds > 0 && starved.Seconds() >= float64(p.StarvedSeconds) && candidates[i].Demand.CPU() > 0 && starving(p, candidates, available) {
			evict(i, Starved)
		}
	}
	return evictions
}

// evictionOrder lists the candidates that can be evicted, those of the lowest priority first.
func evictionOrder(candidates []Candidate, then func(a, b Candidate) int) (order []int) {
	for i, t := range candidates {
		if !t.Leaving && !t.Refused {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(candidates[a].Priority, candidates[b].Priority), then(candidates[a], candidates[b]))
	})
	return order
}
