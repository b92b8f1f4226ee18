// Package placement decides how many workers run, how wide each is, and on which CPUs.
// It is pure: the same machine and demand give the same answer.
package placement

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/utils/cpuset"

	"headroom/internal/topology"
)

// Slot is where one worker runs.
type Slot struct {
	CPUs cpuset.CPUSet
	// Node is the NUMA node that holds all its CPUs, or topology.None.
	Node int
	// L3 is the cache that all its CPUs share, or topology.None.
	L3 int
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
	packed, _ := pack(cpus, shape.Threads)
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

// usable lists the allowed CPUs so that neighbours share the most, with whole cores before split ones.
func (s Supply) usable() []topology.CPU {
	unknown := topology.Flat(s.Allowed.Difference(s.Machine.Online()))
	cpus := slices.DeleteFunc(slices.Concat(s.Machine.CPUs, unknown.CPUs), func(cpu topology.CPU) bool {
		return !s.Allowed.Contains(cpu.ID)
	})
	siblings := coreSizes(cpus)
	slices.SortFunc(cpus, func(a, b topology.CPU) int {
		return cmp.Or(cmp.Compare(speedClass(a), speedClass(b)), cmp.Compare(a.Node, b.Node), cmp.Compare(a.L3, b.L3),
			cmp.Compare(siblings[b.Core], siblings[a.Core]), cmp.Compare(a.Core, b.Core), cmp.Compare(a.ID, b.ID))
	})
	return cpus
}

func coreSizes(cpus []topology.CPU) map[int]int {
	sizes := map[int]int{}
	for _, cpu := range cpus {
		sizes[cpu.Core]++
	}
	return sizes
}

func speedClass(cpu topology.CPU) int {
	if cpu.Slow {
		return 1
	}
	return 0
}

// domain is what the CPUs of a slot have in common.
type domain struct{ class, node, l3 int }

func cacheDomain(cpu topology.CPU) domain { return domain{speedClass(cpu), cpu.Node, cpu.L3} }
func nodeDomain(cpu topology.CPU) domain  { return domain{speedClass(cpu), cpu.Node, 0} }
func anyDomain(topology.CPU) domain       { return domain{} }

// pack cuts CPUs into groups of a width: within each cache first, then from what is left of each node.
// Groups cross nodes only where no node holds one. local counts those within a cache.
func pack(cpus []topology.CPU, width int) (groups [][]topology.CPU, local int) {
	groups, left := cut(cpus, width, cacheDomain)
	local = len(groups)
	more, _ := cut(left, width, nodeDomain)
	if groups = append(groups, more...); len(groups) == 0 {
		groups, _ = cut(cpus, width, anyDomain)
	}
	return groups, local
}

func cut(cpus []topology.CPU, width int, domainOf func(topology.CPU) domain) (groups [][]topology.CPU, left []topology.CPU) {
	for len(cpus) > 0 {
		if len(cpus) >= width && domainOf(cpus[0]) == domainOf(cpus[width-1]) {
			groups, cpus = append(groups, cpus[:width]), cpus[width:]
		} else {
			left, cpus = append(left, cpus[0]), cpus[1:]
		}
	}
	return groups, left
}

// spread orders groups so that any first few are as far apart as can be: a core each before any is
// shared, fast cores before slow ones, and each cache in turn.
func spread(groups [][]topology.CPU, seed uint64) [][]topology.CPU {
	type ranked struct {
		group        []topology.CPU
		shared, turn int
	}
	var order []ranked
	onCore, inCache := map[int]int{}, map[[2]any]int{}
	start := int(seed % uint64(len(groups)))
	for _, group := range slices.Concat(groups[start:], groups[:start]) {
		shared := onCore[group[0].Core]
		cache := [2]any{cacheDomain(group[0]), shared}
		order = append(order, ranked{group, shared, inCache[cache]})
		onCore[group[0].Core]++
		inCache[cache]++
	}
	slices.SortStableFunc(order, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.shared, b.shared),
			cmp.Compare(speedClass(a.group[0]), speedClass(b.group[0])), cmp.Compare(a.turn, b.turn))
	})
	ordered := make([][]topology.CPU, len(order))
	for i, r := range order {
		ordered[i] = r.group
	}
	return ordered
}

func slotOf(cpus []topology.CPU) Slot {
	if len(cpus) == 0 {
		return Slot{Node: topology.None, L3: topology.None}
	}
	slot := Slot{Node: cpus[0].Node, L3: cpus[0].L3}
	ids := make([]int, len(cpus))
	for i, cpu := range cpus {
		ids[i] = cpu.ID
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
