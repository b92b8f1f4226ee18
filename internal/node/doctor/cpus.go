package doctor

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"k8s.io/utils/cpuset"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
)

func needsSets(n Node) string {
	return unless(len(n.Encoders)+len(n.Trials) > 0, "no encoder is running")
}

// eachSet judges the CPU sets that someone chose. The kubelet's shared pool is only what remains.
func eachSet(find func(n Node, set topology.Machine) *Finding) func(Node) []Finding {
	return func(n Node) (found []Finding) {
		judge := func(cpus cpuset.CPUSet, pids ...int) {
			if cpus.Equals(n.Online()) || cpus.Equals(n.Online().Difference(n.Isolated)) {
				return
			}
			if f := find(n, n.Only(cpus)); f != nil {
				f.PIDs = pids
				found = append(found, *f)
			}
		}
		for _, cpus := range n.Trials {
			judge(cpus)
		}
		for _, e := range n.Encoders {
			if n.pinsPod(e) {
				judge(e.CPUs, e.PID)
			}
		}
		return found
	}
}

func acrossNodes(n Node, set topology.Machine) *Finding {
	if set.Count(topology.Node) < 2 || len(set.CPUs) > n.Largest(topology.Node) {
		return nil
	}
	var parts []string
	for _, node := range set.By(topology.Node) {
		if node.ID != topology.None {
			parts = append(parts, fmt.Sprintf("%s in node %d", node.Online(), node.ID))
		}
	}
	return &Finding{
		Severity: Warning, Summary: "A CPU set is split across NUMA nodes",
		Evidence: fmt.Sprintf("CPUs %s are %s, although one node could hold all %d.", set.Online(), english.WordSeries(parts, "and"), len(set.CPUs)),
		Cost: "The threads share no cache, and some read every frame from the other node's memory. " +
			"Such a set was the slowest in MainConcept's study, where pinning within one node gained 10%.",
		Fix: n.suggest("Keep to one node", set, len(set.CPUs)) + " In Kubernetes, set the topology manager's policy with 'headroom node config'.",
	}
}

func halfCores(n Node, set topology.Machine) *Finding {
	whole := n.WholeCores(set.Online())
	missing := whole.Difference(set.Online())
	if missing.IsEmpty() {
		return nil
	}
	threads := n.Only(whole).Largest(topology.Core)
	return &Finding{
		Severity: Warning, Summary: "A CPU set holds only part of a core",
		Evidence: fmt.Sprintf("The set %s shares %s with %s, outside it.",
			set.Online(), english.Plural(n.Only(missing).Count(topology.Core), "core", ""), topology.CPUsText(missing)),
		Cost: "Whatever runs on a sibling takes up to half of that core, and of its L1 and L2 caches, so the encoder's speed depends on its neighbour.",
		Fix: n.suggest("Use whole cores", set, (len(set.CPUs)+threads-1)/threads*threads) +
			" In Kubernetes, set full-pcpus-only with 'headroom node config'.",
	}
}

func mixedCores(n Node, set topology.Machine) *Finding {
	kinds := set.By(topology.Speed)
	if len(kinds) < 2 {
		return nil
	}
	return &Finding{
		Severity: Warning, Summary: "A CPU set mixes fast and slow cores",
		Evidence: fmt.Sprintf("In the set %s, the fast cores have %s and the slow ones %s.", set.Online(), topology.CPUsText(kinds[0].Online()), topology.CPUsText(kinds[1].Online())),
		Cost:     "An encoder's threads wait for each other's rows and frames, so the fast cores idle while the slow ones catch up.",
		Fix:      n.suggest("Give each encoder one kind of core", set, len(set.CPUs)),
	}
}

func acrossCaches(n Node, set topology.Machine) *Finding {
	if len(set.By(topology.Node)) > 1 || set.Count(topology.L3) < 2 {
		return nil
	}
	if better := n.better(set, len(set.CPUs)); better == nil || better.L3 == topology.None {
		return nil
	}
	return &Finding{
		Severity: Note, Summary: "A CPU set is split across L3 caches",
		Evidence: fmt.Sprintf("CPUs %s are in %d L3 groups, although one could hold all %d.", set.Online(), set.Count(topology.L3), len(set.CPUs)),
		Cost: "Reference frames are fetched into each cache apart. The fastest set in MainConcept's study had one L3. " +
			"Where these CPUs would otherwise idle, it is worth paying.",
		Fix: n.suggest("Keep to one cache", set, len(set.CPUs)) + " Kubernetes does so from 1.34, with the settings of 'headroom node config'.",
	}
}

// better is the planner's slot of a width that is most like a set, or nil if none fits.
func (n Node) better(set topology.Machine, width int) *placement.Slot {
	supply, cpus := placement.Supply{Machine: n.Machine, Allowed: n.Online()}, set.Online()
	slots := slices.DeleteFunc(placement.Slots(supply, placement.Shape{Workers: len(n.CPUs), Threads: width}), func(s placement.Slot) bool {
		return s.CPUs.Size() != width || s.CPUs.Equals(cpus) || len(n.Only(s.CPUs).By(topology.Speed)) > 1
	})
	if len(slots) == 0 {
		return nil
	}
	merit := func(s placement.Slot) int {
		if s.L3 == topology.None {
			return s.CPUs.Intersection(cpus).Size() - width
		}
		return s.CPUs.Intersection(cpus).Size()
	}
	return new(slices.MaxFunc(slots, func(a, b placement.Slot) int { return merit(a) - merit(b) }))
}

func (n Node) suggest(advice string, set topology.Machine, width int) string {
	if slot := n.better(set, width); slot != nil {
		return fmt.Sprintf("%s, such as %s; 'headroom node plan --cpus-per-worker %d' lists such sets.", advice, slot.CPUs, width)
	}
	return advice + "; 'headroom node plan' lists such sets."
}
