package nodeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"headroom/internal/machine/topology"
	"headroom/internal/text/diag"
)

// manageMemory turns on the memory manager where it helps. The kubelet then refuses to start unless
// reservedMemory adds up to exactly what else is reserved, so that is kept up where it is on already.
func (d *Decision) manageMemory(inv topology.Inventory, present Config, opts Options) error {
	nodes := slices.DeleteFunc(slices.Clone(inv.Nodes), func(n topology.NUMANode) bool { return n.CPUs.IsEmpty() || n.NoMemory })
	total, sumErr := reservedInAll(d.Config, present)
	wasOn := present.MemoryManagerPolicy == "Static"
	switch {
	case opts.MemoryManager != nil && !*opts.MemoryManager:
		if wasOn {
			d.Config.MemoryManagerPolicy = "None"
		}
		return nil
	case opts.MemoryManager != nil || wasOn:
		if sumErr == nil && len(nodes) == 0 {
			sumErr = errors.New("the kernel shows no NUMA node")
		}
		if sumErr != nil {
			return fmt.Errorf("the memory manager cannot be set up: %w; change that, or pass --memory-manager off", sumErr)
		}
	case inv.Count(topology.Node) < 2 || d.Config.TopologyManagerPolicy == "none":
		return nil
	case opts.Version < withMemoryManager:
		d.note(diag.FeatureOff, "The memory manager is left off: it is stable from Kubernetes %s.", withMemoryManager)
		return nil
	case len(nodes) < inv.Count(topology.Node):
		d.note(diag.FeatureOff, "The memory manager is left off: it would keep pods from the CPUs of a NUMA node that has no memory.")
		return nil
	case sumErr != nil:
		d.note(diag.FeatureOff, "The memory manager is left off: %v.", sumErr)
		return nil
	}
	d.Config.MemoryManagerPolicy, d.Config.ReservedMemory = "Static", distribute(total, nodes, present.ReservedMemory)
	system, outlook := cmp.Or(present.SystemReserved["memory"], "0"), "If the node has other values, the kubelet will not start."
	if opts.OverMainFile {
		// A drop-in's maps are merged key by key, so the main file keeps its say in the rest of them.
		d.Config.SystemReserved = map[string]string{"memory": system}
		d.Config.EvictionHard = map[string]string{memorySignal: cmp.Or(present.EvictionHard[memorySignal], "0%")}
		outlook = "The drop-in sets all three, so that the sum holds whatever becomes of the main file."
	}
	d.note(diag.MemoryReserved, "reservedMemory adds up to %s: kubeReserved %s, systemReserved %s and the eviction threshold %s. %s",
		bytesText(total), d.Config.KubeReserved["memory"], system, threshold(present), outlook)
	return nil
}

// ReservedOn is the memory that reservedMemory keeps on a NUMA node.
func (c Config) ReservedOn(node int) (total int64) {
	for _, m := range c.ReservedMemory {
		if size, _ := ParseBytes(m.Limits["memory"]); m.Node == node {
			total += size
		}
	}
	return total
}

// CheckReservedMemory fails where the memory manager would refuse the sum. A percentage is not judged.
func (c Config) CheckReservedMemory() error {
	want, unknown := reservedInAll(c, c)
	var got int64
	for _, m := range c.ReservedMemory {
		size, _ := ParseBytes(m.Limits["memory"])
		got += size
	}
	if c.MemoryManagerPolicy == "Static" && unknown == nil && got != want {
		return fmt.Errorf("reservedMemory adds up to %s, but kubeReserved, systemReserved and the eviction threshold to %s", bytesText(got), bytesText(want))
	}
	return nil
}

func threshold(c Config) string {
	// The kubelet reads both of these as no threshold.
	if text := c.EvictionHard[memorySignal]; text != "" && text != "0%" && text != "100%" {
		return text
	}
	return "0"
}

func reservedInAll(decided, present Config) (int64, error) {
	var total int64
	for _, part := range [][2]string{
		{"kubeReserved.memory", cmp.Or(decided.KubeReserved["memory"], "0")},
		{"systemReserved.memory", cmp.Or(present.SystemReserved["memory"], "0")},
		{"evictionHard's " + memorySignal, threshold(present)},
	} {
		size, err := ParseBytes(part[1])
		if err != nil {
			return 0, fmt.Errorf("it needs an exact %s, and %w", part[0], err)
		}
		total += size
	}
	return total, nil
}

// distribute reserves like parts of a total on each node, and keeps the huge pages that are reserved now.
func distribute(total int64, nodes []topology.NUMANode, present []NodeMemory) []NodeMemory {
	limits := map[int]map[string]string{}
	for _, m := range present {
		limits[m.Node] = overlay(limits[m.Node], m.Limits)
		delete(limits[m.Node], "memory")
	}
	const mebibyte = 1 << 20
	share := total / int64(len(nodes)) / mebibyte * mebibyte
	for i, node := range nodes {
		size := share
		if i == 0 {
			size = total - share*int64(len(nodes)-1)
		}
		if size > 0 {
			limits[node.ID] = overlay(limits[node.ID], map[string]string{"memory": bytesText(size)})
		}
	}
	var reserved []NodeMemory
	for _, node := range slices.Sorted(maps.Keys(limits)) {
		if len(limits[node]) > 0 {
			reserved = append(reserved, NodeMemory{node, limits[node]})
		}
	}
	return reserved
}
