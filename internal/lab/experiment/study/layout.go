package study

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"k8s.io/utils/cpuset"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
)

// Node is a machine that workers may run on.
type Node struct {
	Name    string
	Machine topology.Machine
	Allowed cpuset.CPUSet
	// CPUs, Memory and Pods are what is left to be asked for.
	CPUs   float64
	Memory int64
	Pods   int
	// Static says that its kubelet gives pods CPUs of their own, and WholeCores that it refuses a pod that would split a core.
	Static, WholeCores bool
}

// PodMemory is what a worker in a pod asks for. A pinned pod must be Guaranteed, and so must name an amount.
func (s Setting) PodMemory() int64 {
	if s.Memory == 0 && s.Limit == Pinned {
		return int64(s.CPUs) << 30
	}
	return s.Memory
}

// Spread deals a setting's workers out evenly, and gives the number on each node, or says why they do not fit.
// On this machine, which is the one node, only pinned workers need room: the others may crowd it.
func (s Setting) Spread(nodes []Node) ([]int, error) {
	if err := s.noRoomError(nodes); err != nil {
		return nil, err
	}
	counts, rooms, total, bound := make([]int, len(nodes)), make([]int, len(nodes)), 0, ""
	for i, node := range nodes {
		rooms[i], bound = s.room(node)
		total += rooms[i]
	}
	wanted := s.Concurrency
	if wanted == fill {
		wanted = max(1, total)
	}
	if total < wanted {
		return nil, fmt.Errorf("there is room for %d of its %d workers (%s)", total, wanted, bound)
	}
	if wanted < s.minWorkers {
		return nil, fmt.Errorf("its workers would leave out some sources, as there are %d and it takes %d; raise encode.jobs", wanted, s.minWorkers)
	}
	for i := 0; wanted > 0; i = (i + 1) % len(nodes) {
		pod := min(s.WorkersPerPod, wanted, rooms[i]-counts[i])
		counts[i], wanted = counts[i]+pod, wanted-pod
	}
	for i, node := range nodes {
		if err := s.splitsCore(node, counts[i]); err != nil {
			return nil, err
		}
		if s.Limit == Pinned && !node.Static && counts[i] > 0 {
			if _, err := s.Slots(node.Machine, node.Allowed, counts[i]); err != nil {
				return nil, err
			}
		}
	}
	return counts, nil
}

func (s Setting) noRoomError(nodes []Node) error {
	switch {
	case len(nodes) == 0:
		return fmt.Errorf("no node that takes pods has the labels %s", cmp.Or(labelText(s.NodeSelector), "needed"))
	case s.Limit == Pinned && s.CPUs != math.Trunc(s.CPUs):
		return errors.New("only whole CPUs can be pinned")
	case s.Scattered && s.Limit != Pinned:
		return errors.New("only pinned workers have a placement")
	case s.Scattered && slices.ContainsFunc(nodes, func(n Node) bool { return n.Static }):
		return errors.New("the kubelet's static CPU manager chooses the CPUs, so they cannot be scattered")
	}
	return nil
}

// splitsCore says why a node's kubelet would refuse one of the pods for so many workers, if so.
func (s Setting) splitsCore(n Node, workers int) error {
	if s.Limit != Pinned || !n.WholeCores {
		return nil
	}
	threads := max(1, n.Machine.Online().Size()/max(1, n.Machine.Count(topology.Core)))
	for ; workers > 0; workers -= s.WorkersPerPod {
		if cpus := int(s.CPUs) * min(workers, s.WorkersPerPod); cpus%threads != 0 {
			return fmt.Errorf("the kubelet of %s gives only whole cores of %d CPUs (full-pcpus-only), and a pod would ask for %d", n.Name, threads, cpus)
		}
	}
	return nil
}

// room is how many workers a node holds, and what sets that number.
func (s Setting) room(n Node) (workers int, bound string) {
	workers, memory := maxWorkers, s.Memory
	limit := func(most int, why string, args ...any) {
		if most < workers {
			workers, bound = max(0, most), n.Name+" has "+fmt.Sprintf(why, args...)
		}
	}
	if s.Where == OnCluster {
		memory = s.PodMemory()
		limit(n.Pods*s.WorkersPerPod, "places for %d more pods", n.Pods)
	}
	reserved := s.Where == OnCluster || s.Concurrency == fill
	if s.CPUs > 0 && (reserved || s.Limit == Pinned || s.CPUs > n.CPUs) {
		limit(int(n.CPUs/s.CPUs+1e-9), "%g CPUs to give", n.CPUs)
	}
	if memory > 0 && (reserved || memory > n.Memory) {
		limit(int(n.Memory/memory), "%s to give", humanize.IBytes(uint64(max(0, n.Memory))))
	}
	if s.Limit == Pinned && !n.Static {
		most := len(aligned(n.Machine, n.Allowed, int(s.CPUs), maxWorkers))
		limit(most, "%d groups of %g CPUs alike", most, s.CPUs)
	}
	return workers, bound
}

// Slots gives each of a node's workers its CPUs.
func (s Setting) Slots(m topology.Machine, allowed cpuset.CPUSet, workers int) ([]placement.Slot, error) {
	anywhere := placement.Slot{CPUs: allowed, Node: topology.None, L3: topology.None}
	if s.Limit != Pinned {
		return slices.Repeat([]placement.Slot{anywhere}, workers), nil
	}
	width := int(s.CPUs)
	slots := aligned(m, allowed, width, workers)
	if len(slots) < workers || width > allowed.Size() {
		return nil, fmt.Errorf("CPUs %s do not hold %d workers of %d", allowed, workers, width)
	} else if !s.Scattered {
		return slots, nil
	}
	all := slices.Concat(scattered(m.Only(allowed), topology.Node, topology.L3, topology.Core)...)
	if first := m.Only(cpuset.New(all[:min(width, len(all))]...)); len(all) < width*workers || len(first.By(topology.L3)) < 2 && len(first.By(topology.Node)) < 2 {
		return nil, errors.New("a scattered worker needs two cores or more, and a machine with several L3 caches or NUMA nodes")
	}
	for i := range slots {
		slots[i] = anywhere
		slots[i].CPUs = cpuset.New(all[i*width : (i+1)*width]...)
	}
	return slots, nil
}

func aligned(m topology.Machine, allowed cpuset.CPUSet, width, workers int) []placement.Slot {
	return placement.Slots(placement.Supply{Machine: m, Allowed: allowed}, placement.Shape{Workers: workers, Threads: width})
}

// scattered lists the groups at the last level so that neighbours share the least: it takes from each group in turn.
func scattered(m topology.Machine, levels ...topology.Level) [][]int {
	if len(levels) == 0 {
		return [][]int{m.Online().List()}
	}
	var parts [][][]int
	for _, group := range m.By(levels[0]) {
		parts = append(parts, scattered(group.Machine, levels[1:]...))
	}
	var dealt [][]int
	for turn := range m.CPUs {
		for _, part := range parts {
			if turn < len(part) {
				dealt = append(dealt, part[turn])
			}
		}
	}
	return dealt
}

// Apart splits a machine's CPUs between a load and what it loads. By default the load has the upper half of the cores.
func (l Load) Apart(m topology.Machine, allowed cpuset.CPUSet) (load, rest cpuset.CPUSet, err error) {
	if load = l.CPUs; load.IsEmpty() {
		cores := m.Only(allowed).By(topology.Core)
		for _, core := range cores[(len(cores)+1)/2:] {
			load = load.Union(core.Online())
		}
	}
	if rest = allowed.Difference(load); load.IsEmpty() || rest.IsEmpty() || !load.IsSubsetOf(allowed) {
		return load, rest, fmt.Errorf("the load needs CPUs apart from the service's, among %s; see load.cpus", allowed)
	}
	return load, rest, nil
}
