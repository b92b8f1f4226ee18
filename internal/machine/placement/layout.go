package placement

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/topology"
)

// Request is how a whole node is to be filled with workers.
type Request struct {
	Reserved Reservation
	// Threads is the CPUs of each worker, or 0 to have that chosen.
	Threads      int
	WorkerMemory func(threads int) int64
	// Near keeps the workers to a device's NUMA node.
	Near *topology.Device
}

// Layout is a node filled with workers. Every online CPU is reserved, in one slot, or left over.
type Layout struct {
	Shape Shape
	// Slots are in the order of their nodes, then of their CPUs.
	Slots []Slot
	Left  []Leftover
	// Memory is the bytes that the workers share, or 0 if unknown, and WorkerMemory what each needs.
	Memory, WorkerMemory int64
}

// Leftover is some CPUs that no slot has.
type Leftover struct {
	CPUs cpuset.CPUSet
	Why  Reason
}

// Reason is why CPUs are left over.
type Reason string

// The reasons.
const (
	// Isolated CPUs get no threads from the kernel, so encode does not see them either.
	Isolated Reason = "isolated"
	// Far CPUs are on another node than the device.
	Far Reason = "far"
	// NoMemory says that the CPUs would make slots, but the memory holds no more workers.
	NoMemory Reason = "memory"
	// TooFew CPUs of one speed remain to make a slot.
	TooFew Reason = "too-few"
)

// Lay fills a node as a long encode would, had it all but the reservation to itself.
func Lay(inv topology.Inventory, r Request) (Layout, error) {
	var l Layout
	s := Supply{Machine: inv.Machine, Allowed: inv.Online().Difference(r.Reserved.CPUs)}
	if inv.Memory > 0 {
		s.Memory = max(1, inv.Memory-r.Reserved.Memory)
	}
	leave := func(cpus cpuset.CPUSet, why Reason) {
		if cpus = cpus.Intersection(s.Allowed); !cpus.IsEmpty() {
			l.Left, s.Allowed = append(l.Left, Leftover{cpus, why}), s.Allowed.Difference(cpus)
		}
	}
	if r.Near != nil && len(inv.By(topology.Node)) > 1 {
		at := slices.IndexFunc(inv.Nodes, func(n topology.NUMANode) bool { return n.ID == r.Near.Node && !n.CPUs.IsEmpty() })
		if at < 0 {
			return l, fmt.Errorf("the firmware puts %s on no NUMA node with CPUs, so none is nearer than another; leave out --near", r.Near.Name())
		}
		leave(s.Allowed.Difference(inv.Nodes[at].CPUs), Far)
		if local := inv.Nodes[at].Memory; local > 0 {
			// The system's memory is taken from every node.
			s.Memory = max(1, int64(float64(local)*float64(s.Memory)/float64(max(inv.Memory, 1))))
		}
	}
	if leave(inv.Isolated, Isolated); s.Allowed.IsEmpty() {
		return l, errors.New("every CPU that the workers could have is reserved or isolated; reserve fewer")
	}
	l.Shape = Choose(s, Demand{Threads: r.Threads, Pieces: math.MaxInt, WorkerMemory: r.WorkerMemory})
	l.Memory, l.WorkerMemory = s.Memory, r.WorkerMemory(l.Shape.Threads)
	cpus := s.usable()
	// An encode must make do with the CPUs it is given. A plan can refuse a slot that only the reservation pushes across nodes.
	node, usableNode := inv.Largest(topology.Node), largest(sizes(cpus, topology.Node))
	fits := func(width int) bool { return (width <= usableNode || width > node) && len(pack(cpus, width)) > 0 }
	if !fits(l.Shape.Threads) {
		width := min(l.Shape.Threads, largest(sizes(cpus, topology.Speed)))
		for !fits(width) {
			width--
		}
		why := " without mixing speeds or splitting NUMA nodes"
		if l.Shape.Threads > len(cpus) {
			why = ""
		}
		return l, fmt.Errorf("no slot of %d CPUs fits in the %d that workers may have%s; ask for %d or fewer", l.Shape.Threads, len(cpus), why, width)
	}
	l.Slots = Slots(s, l.Shape)
	slices.SortFunc(l.Slots, func(a, b Slot) int {
		if a.Node != b.Node {
			return a.Node - b.Node
		}
		return a.CPUs.List()[0] - b.CPUs.List()[0]
	})
	var taken []int
	for _, slot := range l.Slots {
		taken = append(taken, slot.CPUs.UnsortedList()...)
	}
	s.Allowed = s.Allowed.Difference(cpuset.New(taken...))
	leave(slotOf(slices.Concat(pack(cpus, l.Shape.Threads)...)).CPUs, NoMemory)
	for _, node := range inv.Only(s.Allowed).By(topology.Node) {
		for _, class := range node.By(topology.Speed) {
			leave(class.Online(), TooFew)
		}
	}
	return l, nil
}
