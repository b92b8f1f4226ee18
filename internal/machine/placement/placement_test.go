package placement

import (
	"testing"

	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"headroom/internal/machine/topology"
	"headroom/test/testenv"
)

// machine numbers its CPUs as Linux does on x86: all first threads, then all second ones.
func machine(nodes, caches, cores, threads int) Supply {
	var m topology.Machine
	total := nodes * caches * cores
	for id := range total * threads {
		core := id % total
		m.CPUs = append(m.CPUs, topology.CPU{ID: id, Core: core, L3: core / cores * cores, Node: core / (caches * cores)})
	}
	return Supply{Machine: m, Allowed: m.Online()}
}

func demand(pieces int) Demand {
	return Demand{Pieces: pieces, WorkerMemory: func(threads int) int64 { return int64(900+100*threads) << 20 }}
}

func anyMachine(t *rapid.T) (s Supply, threads int) {
	threads = rapid.SampledFrom([]int{1, 2, 4}).Draw(t, "threads")
	s = machine(rapid.IntRange(1, 4).Draw(t, "nodes"), rapid.IntRange(1, 4).Draw(t, "caches"), rapid.IntRange(1, 12).Draw(t, "cores"), threads)
	s.Seed = rapid.Uint64().Draw(t, "seed")
	return s, threads
}

func TestChosenSlotsAreWholeCoresInOneCache(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		s, threads := anyMachine(t)
		shape := Choose(s, demand(rapid.IntRange(1, 500).Draw(t, "pieces")))
		used := cpuset.New()
		for _, slot := range Slots(s, shape) {
			siblings := map[int]int{}
			for _, id := range slot.CPUs.List() {
				siblings[s.Machine.CPUs[id].Core]++
			}
			if len(siblings)*threads != slot.CPUs.Size() || slot.CPUs.Size() != shape.Threads || slot.Node == topology.None {
				t.Fatalf("%+v has the slot %+v", shape, slot)
			}
			if slot.L3 == topology.None || !used.Intersection(slot.CPUs).IsEmpty() {
				t.Fatalf("%+v crosses a cache or overlaps %s", slot, used)
			}
			used = used.Union(slot.CPUs)
		}
		if used.Size()*16 < s.Allowed.Size()*15 {
			t.Fatalf("%+v uses %d of %d CPUs", shape, used.Size(), s.Allowed.Size())
		}
	})
}

func TestSlotsKeepWithinAnyLimits(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		s, _ := anyMachine(t)
		s.Allowed = cpuset.New(rapid.SliceOfN(rapid.IntRange(0, len(s.Machine.CPUs)-1), 1, 200).Draw(t, "allowed")...)
		s.Quota = rapid.SampledFrom([]float64{0, 0, 0.3, 1.5, 6}).Draw(t, "quota")
		s.Memory = rapid.Int64Range(0, 64).Draw(t, "GiB") << 30
		d := demand(rapid.IntRange(1, 100).Draw(t, "pieces"))
		d.Threads = rapid.IntRange(0, 9).Draw(t, "asked")
		shape := Choose(s, d)
		slots := Slots(s, shape)
		if len(slots) != shape.Workers {
			t.Fatalf("%d slots for %+v", len(slots), shape)
		}
		for _, slot := range slots {
			if slot.CPUs.IsEmpty() || !slot.CPUs.IsSubsetOf(s.Allowed) {
				t.Fatalf("%s is not within %s", slot.CPUs, s.Allowed)
			}
		}
		if n := len(slots); n > 1 && (n*shape.Threads > s.CPUs() || s.Memory > 0 && int64(n)*d.WorkerMemory(shape.Threads) > s.Memory) {
			t.Fatalf("%+v exceeds %d CPUs or %d bytes", shape, s.CPUs(), s.Memory)
		}
	})
}

func TestChoose(t *testing.T) {
	server, laptop := machine(2, 4, 8, 2), machine(1, 1, 4, 2)
	with := func(s Supply, change func(*Supply)) Supply { change(&s); return s }
	asking := func(workers, threads int) Demand {
		d := demand(1000)
		d.Workers, d.Threads = workers, threads
		return d
	}
	for name, c := range map[string]struct {
		supply Supply
		demand Demand
		want   Shape
	}{
		"a film gets a worker a core":      {server, demand(1000), Shape{Workers: 64, Threads: 2}},
		"a clip gets wide workers":         {server, demand(1), Shape{Workers: 16, Threads: 8}},
		"a clip still gets two workers":    {laptop, demand(1), Shape{Workers: 2, Threads: 4}},
		"short memory widens the workers":  {with(server, func(s *Supply) { s.Memory = 48 << 30 }), demand(1000), Shape{Workers: 32, Threads: 4, MemoryBound: true}},
		"one worker's memory gets it all":  {with(laptop, func(s *Supply) { s.Memory = 1800 << 20 }), demand(1000), Shape{Workers: 1, Threads: 8, MemoryBound: true}},
		"a quota is rounded up":            {with(server, func(s *Supply) { s.Quota = 2.5 }), demand(1000), Shape{Workers: 3, Threads: 1}},
		"split cores are used singly":      {with(laptop, func(s *Supply) { s.Allowed = cpuset.New(0, 1, 4) }), demand(1000), Shape{Workers: 3, Threads: 1}},
		"named workers share out the CPUs": {laptop, asking(2, 0), Shape{Workers: 2, Threads: 4, Forced: true}},
		"two whole videos share the CPUs":  {server, Demand{Pieces: 2, Indivisible: true}, Shape{Workers: 2, Threads: 64}},
		"named threads set the workers":    {server, asking(0, 6), Shape{Workers: 20, Threads: 6}},
	} {
		if got := Choose(c.supply, c.demand); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestContainersUnderAQuotaSpreadOverTheHost(t *testing.T) {
	s := machine(2, 4, 8, 2)
	s.Quota = 2
	caches := map[int]bool{}
	for seed := range uint64(128) {
		s.Seed = seed
		slot := Slots(s, Choose(s, demand(100)))[0]
		if caches[slot.L3] = true; slot.CPUs.Size() != 16 {
			t.Fatalf("the worker is held to %s, not given its whole cache", slot.CPUs)
		}
	}
	if len(caches) != 8 {
		t.Errorf("first workers landed on %d of 8 caches", len(caches))
	}
}

func TestFewWorkersGetCoresOfTheirOwn(t *testing.T) {
	s := machine(1, 1, 4, 2)
	cores := map[int]bool{}
	for _, slot := range Slots(s, Shape{Workers: 4, Threads: 1, Forced: true}) {
		cores[slot.CPUs.List()[0]%4] = true
	}
	if len(cores) != 4 {
		t.Errorf("four workers share %d cores", len(cores))
	}
}

func TestFastAndSlowCoresDoNotMix(t *testing.T) {
	s := machine(1, 1, 6, 1)
	for i := 3; i < 6; i++ {
		s.Machine.CPUs[i].Slow = true
	}
	slots := Slots(s, Shape{Workers: 3, Threads: 2})
	if len(slots) != 2 || slots[0].CPUs.String() != "0-1" || slots[1].CPUs.String() != "3-4" {
		t.Errorf("got %+v", slots)
	}
}

func TestSlotsShrinkWithTheCPUs(t *testing.T) {
	s := machine(1, 1, 8, 1)
	shape := Choose(s, demand(100))
	s.Allowed = cpuset.New(5, 6)
	if slots := Slots(s, shape); len(slots) != 2 {
		t.Errorf("got %+v", slots)
	}
}
