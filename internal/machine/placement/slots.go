// Package placement decides how many workers run, how wide each is, and on which CPUs.
// It is pure: the same machine and demand give the same answer.
package placement

import (
	"math"
	"slices"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/topology"
)

// Slot is where one worker runs.
type Slot struct {
	CPUs cpuset.CPUSet
	// Node is the NUMA node that holds all its CPUs, or topology.None.
	Node int
	// L3 is the cache that all its CPUs share, or topology.None.
	L3 int
	// Slow says that all its CPUs are efficiency cores.
	Slow bool
}

// Supply is what the process may use.
type Supply struct {
	Machine topology.Machine
	Allowed cpuset.CPUSet
	// Quota is the CPU time allowed for each second; 0 means no limit.
	Quota float64
	// Memory is in bytes; 0 means no known limit.
	Memory int64
	// Seed turns the order in which CPUs are taken, so that processes that each use a part of a machine differ.
	Seed uint64
}

// CPUs is how many CPUs can be kept busy.
func (s Supply) CPUs() int {
	if s.Quota > 0 {
		return max(1, min(s.Allowed.Size(), int(math.Ceil(s.Quota))))
	}
	return max(1, s.Allowed.Size())
}

// rationed reports whether a quota, rather than a set of CPUs, is the limit.
func (s Supply) rationed() bool { return s.CPUs() < s.Allowed.Size() }

// Slots places the workers of a shape. There are fewer slots than workers where the CPUs have shrunk
// since the shape was chosen, unless the shape is Forced. There is always one.
func Slots(s Supply, shape Shape) []Slot {
	cpus := s.usable()
	fit := max(1, s.CPUs()/shape.Threads)
	workers := shape.Workers
	if !shape.Forced {
		workers = min(workers, fit)
	}
	packed := pack(cpus, shape.Threads)
	if !shape.Forced && len(packed) > 0 {
		workers = min(workers, len(packed))
	}
	if workers > len(packed) {
		// They cannot have CPUs of their own, and the kernel shares CPUs out better than a fixed overlap.
		shared := slotOf(cpus)
		shared.CPUs = s.Allowed
		return slices.Repeat([]Slot{shared}, workers)
	}
	slots := make([]Slot, workers)
	for i, own := range spread(packed, s.Seed)[:workers] {
		if s.rationed() {
			// Other tenants run on these CPUs, and only the kernel knows which are idle. So the worker
			// gets the run of its cache domain.
			own = slices.DeleteFunc(slices.Clone(cpus), func(cpu topology.CPU) bool {
				return !slices.ContainsFunc(own, func(o topology.CPU) bool { return o.Node == cpu.Node && o.L3 == cpu.L3 })
			})
		}
		slots[i] = slotOf(own)
	}
	return slots
}

func slotOf(cpus []topology.CPU) Slot {
	if len(cpus) == 0 {
		return Slot{Node: topology.None, L3: topology.None}
	}
	slot := Slot{Node: cpus[0].Node, L3: cpus[0].L3, Slow: true}
	ids := make([]int, len(cpus))
	for i, cpu := range cpus {
		ids[i], slot.Slow = cpu.ID, slot.Slow && cpu.Slow
		if cpu.Node != slot.Node {
			slot.Node = topology.None
		}
		if cpu.L3 != slot.L3 {
			slot.L3 = topology.None
		}
	}
	slot.CPUs = cpuset.New(ids...)
	return slot
}
