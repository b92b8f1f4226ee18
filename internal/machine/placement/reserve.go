package placement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/topology"
)

// Reservation is what a node keeps from its workers, for the system and the kubelet.
type Reservation struct {
	CPUs cpuset.CPUSet
	// Memory is in bytes.
	Memory int64
}

// Wish is the user's say in a reservation. What is nil is chosen.
type Wish struct {
	Cores  *int
	CPUs   *cpuset.CPUSet
	Memory *int64
}

// Reserve sets aside whole cores and memory. Unless the wish says otherwise, that is one CPU in 64 and a
// thirty-second of the memory. A machine of one core has none to spare.
func Reserve(inv topology.Inventory, wish Wish) (Reservation, error) {
	const mebibyte, gibibyte = 1 << 20, 1 << 30
	r := Reservation{CPUs: cpuset.New(), Memory: min(max(inv.Memory/32, gibibyte), 8*gibibyte)}
	if inv.Memory > 0 {
		// The kernel's own share makes the total a little less than what is fitted, so round up.
		const step = 64 * mebibyte
		r.Memory = (min(r.Memory, inv.Memory/4) + step - 1) / step * step
	}
	if wish.Memory != nil {
		if r.Memory = *wish.Memory; inv.Memory > 0 && r.Memory >= inv.Memory {
			return r, fmt.Errorf("the machine has %dMi of memory, and that would all be reserved; reserve less", inv.Memory/mebibyte)
		}
	}
	cores := spareCores(inv)
	switch {
	case wish.CPUs != nil:
		r.CPUs = *wish.CPUs
		if online := inv.Online(); !r.CPUs.IsSubsetOf(online) {
			return r, fmt.Errorf("CPUs %s are not online; reserve some of %s", r.CPUs.Difference(online), online)
		}
		if whole := inv.WholeCores(r.CPUs); !whole.Equals(r.CPUs) {
			return r, fmt.Errorf("reserving CPUs %s would split a core; reserve %s", r.CPUs, whole)
		}
	case wish.Cores != nil:
		r.CPUs = cpuset.New().Union(cores[:min(*wish.Cores, len(cores))]...)
	default:
		// On a hybrid processor, small cores make up the CPUs of a large one.
		threads := inv.Largest(topology.Core)
		wanted := (len(inv.CPUs) + 64*threads - 1) / (64 * threads) * threads
		for i := 0; i < len(cores)-1 && r.CPUs.Size() < wanted; i++ {
			r.CPUs = r.CPUs.Union(cores[i])
		}
	}
	if inv.Online().IsSubsetOf(r.CPUs) {
		return r, errors.New("that would reserve every core; reserve fewer")
	}
	return r, nil
}

// spareCores lists the cores in the order they are given up: slow before fast, and from the far end,
// so that only the last cache is left short. Isolated cores come last, as no daemon would be run on them.
func spareCores(inv topology.Inventory) []cpuset.CPUSet {
	cores := inv.By(topology.Core)
	isolated := func(core topology.Group) int { return min(1, core.Online().Intersection(inv.Isolated).Size()) }
	slices.SortFunc(cores, func(a, b topology.Group) int {
		return cmp.Or(isolated(a)-isolated(b), cacheDomain(b.CPUs[0]).compare(cacheDomain(a.CPUs[0])), b.ID-a.ID)
	})
	sets := make([]cpuset.CPUSet, len(cores))
	for i, core := range cores {
		sets[i] = core.Online()
	}
	return sets
}
