package placement

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"headroom/internal/machine/topology"
	"headroom/test/testenv"
	"headroom/test/topologytest"
)

// room is a place that a slot may share: a speed and a node, and perhaps a cache.
type room struct {
	slow     bool
	node, l3 int
}

func rooms(m topology.Machine, byCache bool) map[room]int {
	sizes := map[room]int{}
	for _, cpu := range m.CPUs {
		r := room{slow: cpu.Slow, node: cpu.Node}
		if byCache {
			r.l3 = cpu.L3
		}
		sizes[r]++
	}
	return sizes
}

func capacity(sizes map[room]int, width int) (slots int) {
	for _, size := range sizes {
		slots += size / width
	}
	return slots
}

// breach lays out a machine, and names the first rule of slots that the layout breaks.
func breach(inv topology.Inventory, wish Wish, width int) error {
	reserved, err := Reserve(inv, wish)
	if err != nil {
		if wish.Cores != nil && *wish.Cores >= inv.Count(topology.Core) {
			return nil
		}
		return err
	}
	if !inv.WholeCores(reserved.CPUs).Equals(reserved.CPUs) {
		return fmt.Errorf("the reserved CPUs %s split a core", reserved.CPUs)
	}
	free := inv.Only(inv.Online().Difference(reserved.CPUs).Difference(inv.Isolated))
	l, err := Lay(inv, Request{Reserved: reserved, Threads: width, WorkerMemory: demand(0).WorkerMemory})
	if err != nil {
		wide := width > inv.Largest(topology.Node) && width <= free.Largest(topology.Speed)
		if len(free.CPUs) > 0 && (width == 0 || wide || capacity(rooms(free, false), width) > 0) {
			return fmt.Errorf("a slot would fit: %w", err)
		}
		return nil
	}
	if width != 0 && l.Shape.Threads != width || len(l.Slots) == 0 {
		return fmt.Errorf("got %d slots of %d CPUs", len(l.Slots), l.Shape.Threads)
	}
	width = l.Shape.Threads
	threads := inv.Largest(topology.Core)
	// Cores that have lost some of four or more siblings need not add up to any width.
	canBeWhole := width%threads == 0 && (threads <= 2 || !slices.ContainsFunc(inv.By(topology.Core), func(core topology.Group) bool {
		return len(core.CPUs) != threads && len(core.CPUs) != 1
	}))
	taken, local, node := reserved.CPUs.List(), 0, inv.Largest(topology.Node)
	for _, slot := range l.Slots {
		own := inv.Only(slot.CPUs)
		switch nodes := own.By(topology.Node); {
		case len(own.CPUs) != width:
			return fmt.Errorf("%s is not %d online CPUs", slot.CPUs, width)
		case len(own.By(topology.Speed)) > 1:
			return fmt.Errorf("%s mixes fast and slow cores", slot.CPUs)
		case len(nodes) > 1 && width <= node:
			return fmt.Errorf("%s crosses a NUMA node", slot.CPUs)
		case len(nodes) == 1 && slot.Node != nodes[0].ID || len(nodes) > 1 && slot.Node != topology.None:
			return fmt.Errorf("%s is said to be on node %d", slot.CPUs, slot.Node)
		case canBeWhole && !inv.WholeCores(slot.CPUs).Equals(slot.CPUs):
			return fmt.Errorf("%s splits a core", slot.CPUs)
		}
		if len(rooms(own, true)) == 1 {
			local++
		}
		taken = append(taken, slot.CPUs.List()...)
	}
	short := false
	for _, left := range l.Left {
		taken, short = append(taken, left.CPUs.List()...), short || left.Why == NoMemory
	}
	switch need := int64(len(l.Slots)) * l.WorkerMemory; {
	case !slices.Equal(slices.Sorted(slices.Values(taken)), inv.Online().List()):
		return fmt.Errorf("not each CPU is once among the reserved, the slots and the left over: %v", taken)
	case local < len(l.Slots) && local < capacity(rooms(free, true), width):
		return fmt.Errorf("a slot crosses an L3 though only %d are within one", local)
	case !short && len(l.Slots) < capacity(rooms(free, false), width):
		return fmt.Errorf("only %d slots, though the nodes hold more", len(l.Slots))
	case l.Memory > 0 && len(l.Slots) > 1 && need > l.Memory:
		return fmt.Errorf("the workers need %d of %d bytes", need, l.Memory)
	case short && (!l.Shape.MemoryBound || need+l.WorkerMemory <= l.Memory):
		return fmt.Errorf("memory is wrongly blamed: %+v", l)
	}
	return nil
}

func TestSlotRulesOnMadeUpMachines(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		inv := topologytest.Any(t)
		var wish Wish
		if rapid.Bool().Draw(t, "wishes") {
			wish.Cores = new(rapid.IntRange(0, 9).Draw(t, "reserved cores"))
		}
		node := inv.Largest(topology.Node)
		for _, width := range []int{0, 6, node, node + 1, rapid.IntRange(1, 24).Draw(t, "narrow"), rapid.IntRange(1, len(inv.CPUs)).Draw(t, "wide")} {
			if err := breach(inv, wish, width); err != nil {
				t.Fatalf("%d CPUs a worker: %v", width, err)
			}
		}
	})
}

func TestSlotRulesOnRealAndLargestMachines(t *testing.T) {
	check := func(t *testing.T, inv topology.Inventory, widths int) {
		for width := range widths + 1 {
			for _, wish := range []Wish{{}, {Cores: new(0)}, {Cores: new(3)}} {
				if err := breach(inv, wish, width); err != nil {
					t.Fatalf("%d CPUs a worker: %v", width, err)
				}
			}
		}
	}
	t.Run("1024 CPUs", func(t *testing.T) {
		check(t, topologytest.Shape{Sockets: 4, Nodes: 4, Caches: 4, Cores: 8, Threads: 2, NodeGiB: 64}.Inventory(), 8)
	})
	for _, dump := range topologytest.Dumps(t) {
		if dump.Cores > 0 {
			t.Run(dump.Name, func(t *testing.T) {
				inv, err := topology.Survey(os.DirFS(topologytest.Unpack(t, dump.Name)))
				if err != nil {
					t.Fatal(err)
				}
				check(t, inv, len(inv.CPUs))
			})
		}
	}
}

func TestReserve(t *testing.T) {
	study := topologytest.Study.Inventory()
	isolated := study
	isolated.Isolated = cpuset.New(63, 127)
	small := topologytest.Shape{Sockets: 1, Nodes: 1, Caches: 1, Cores: 1, Threads: 2, NodeGiB: 2}.Inventory()
	for name, c := range map[string]struct {
		inv  topology.Inventory
		wish Wish
		want string
	}{
		"the last core of 128 CPUs": {study, Wish{}, "63,127 8192Mi"},
		"more of more":              {topologytest.Shape{Sockets: 2, Nodes: 1, Caches: 12, Cores: 8, Threads: 2}.Inventory(), Wish{}, "189-191,381-383 1024Mi"},
		"no isolated core":          {isolated, Wish{}, "62,126 8192Mi"},
		"never the only core":       {small, Wish{}, " 512Mi"},
		"named cores and memory":    {study, Wish{Cores: new(2), Memory: new(int64(1 << 30))}, "62-63,126-127 1024Mi"},
		"half a core":               {study, Wish{CPUs: new(cpuset.New(0, 1))}, "would split a core; reserve 0-1,64-65"},
		"absent CPUs":               {study, Wish{CPUs: new(cpuset.New(128))}, "128 are not online"},
		"all the memory":            {small, Wish{Memory: new(int64(2 << 30))}, "would all be reserved"},
	} {
		r, err := Reserve(c.inv, c.wish)
		if got := fmt.Sprintf("%s %dMi", r.CPUs, r.Memory>>20); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
