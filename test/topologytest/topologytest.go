// Package topologytest gives tests machines: dumps of real ones, and made-up ones of any shape.
package topologytest

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"testing/fstest"

	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"headroom/internal/machine/topology"
	"headroom/test/testenv"
)

// Dump is a row of the table that comes with the dumps. A count that it leaves open is 0.
type Dump struct {
	Name                                string
	Sockets, Nodes, Caches, Cores, CPUs int
}

var row = regexp.MustCompile("(?m)^\\| `([^`]+)` \\|[^|]*\\| (\\S+) \\| (\\S+) \\| (\\S+) \\| (\\S+) \\| (\\S+) \\|")

// Dumps reads that table.
func Dumps(t *testing.T) []Dump {
	t.Helper()
	table, err := os.ReadFile(testenv.Shared(t, "topology/README.md"))
	var dumps []Dump
	for _, cells := range row.FindAllStringSubmatch(string(table), -1) {
		count := func(at int) int { n, _ := strconv.Atoi(cells[at]); return n }
		dumps = append(dumps, Dump{cells[1], count(2), count(3), count(4), count(5), count(6)})
	}
	if len(dumps) == 0 {
		t.Fatalf("the table of dumps has no rows (%v)", err)
	}
	return dumps
}

// Unpack gives a directory that holds a dump's sys/ and proc/.
func Unpack(t *testing.T, name string) string {
	t.Helper()
	dir := t.TempDir()
	if out, err := exec.Command("tar", "-xzf", testenv.Shared(t, "topology/"+name+".tar.gz"), "-C", dir).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	return dir
}

// Shape is a regular machine. Each count is of the thing within the one before it.
type Shape struct {
	Sockets, Nodes, Caches, Cores, Threads int
	// NodeGiB is each node's memory.
	NodeGiB int64
}

// Study is the machine of MainConcept's study of pinning: two EPYC 7513, where CPUs n and n+64 share a core.
// The study does not give its memory.
var Study = Shape{Sockets: 2, Nodes: 1, Caches: 4, Cores: 8, Threads: 2, NodeGiB: 128}

// Inventory numbers the CPUs as Linux does on x86: all first threads, then all second ones.
func (s Shape) Inventory() topology.Inventory {
	perNode := s.Caches * s.Cores
	perSocket := s.Nodes * perNode
	var m topology.Machine
	for id := range s.Sockets * perSocket * s.Threads {
		core := id % (s.Sockets * perSocket)
		m.CPUs = append(m.CPUs, topology.CPU{ID: id, Core: core, L3: core / s.Cores * s.Cores, Node: core / perNode, Socket: core / perSocket * perSocket})
	}
	return withMemory(m, s.NodeGiB<<30)
}

func withMemory(m topology.Machine, each int64) topology.Inventory {
	inv := topology.Inventory{Machine: m}
	for _, node := range m.By(topology.Node) {
		inv.Nodes = append(inv.Nodes, topology.NUMANode{ID: node.ID, CPUs: node.Online(), Memory: each})
		inv.Memory += each
	}
	return inv
}

// Any draws a machine of up to 1,024 CPUs, with any of the oddities that real ones have.
func Any(t *rapid.T) topology.Inventory {
	s := Shape{Threads: rapid.SampledFrom([]int{1, 2, 2, 4, 8}).Draw(t, "threads")}
	room := 1024 / s.Threads
	draw := func(name string, most int) int {
		n := rapid.IntRange(1, min(most, room)).Draw(t, name)
		room /= n
		return n
	}
	s.Sockets, s.Nodes, s.Caches, s.Cores = draw("sockets", 8), draw("nodes", 4), draw("caches", 8), draw("cores", 64)
	cores := s.Sockets * s.Nodes * s.Caches * s.Cores
	odd := func(name string) bool { return rapid.IntRange(0, 3).Draw(t, name) == 3 }
	adjacent, hidden, shared := odd("siblings are neighbours"), odd("caches are hidden"), odd("nodes share a cache")
	slowFrom, offline := s.Cores, cpuset.New()
	if odd("hybrid") {
		slowFrom = rapid.IntRange(1, s.Cores).Draw(t, "fast cores")
	}
	if odd("some are offline") {
		offline = cpuset.New(rapid.SliceOfN(rapid.IntRange(1, 1023), 1, 40).Draw(t, "offline")...)
	}
	regular := s.Inventory().CPUs
	var m topology.Machine
	for id := range regular {
		cpu := regular[id]
		if adjacent {
			cpu = regular[id/s.Threads+id%s.Threads*cores]
		}
		cpu.Slow = cpu.Core%s.Cores >= slowFrom
		if offline.Contains(id) || cpu.Slow && cpu.ID >= cores {
			continue
		}
		if shared {
			cpu.L3 = cpu.Socket
		}
		if cpu.ID, cpu.Node = id, cpu.Node*3; hidden {
			cpu.L3 = topology.None
		}
		m.CPUs = append(m.CPUs, cpu)
	}
	return withMemory(renamed(m), rapid.SampledFrom([]int64{0, 2, 16, 512}).Draw(t, "GiB a node")<<30)
}

// renamed names each group by its lowest CPU.
func renamed(m topology.Machine) topology.Machine {
	namer := func() func(group, cpu int) int {
		names := map[int]int{topology.None: topology.None}
		return func(group, cpu int) int {
			if _, named := names[group]; !named {
				names[group] = cpu
			}
			return names[group]
		}
	}
	core, cache, socket := namer(), namer(), namer()
	for i, cpu := range m.CPUs {
		m.CPUs[i].Core, m.CPUs[i].L3, m.CPUs[i].Socket = core(cpu.Core, cpu.ID), cache(cpu.L3, cpu.ID), socket(cpu.Socket, cpu.ID)
	}
	return m
}

// Files is the sysfs that a kernel would show for a machine.
func Files(inv topology.Inventory) fstest.MapFS {
	files := fstest.MapFS{}
	put := func(value any, name string, args ...any) {
		files["sys/devices/system/"+fmt.Sprintf(name, args...)] = &fstest.MapFile{Data: fmt.Appendln(nil, value), Mode: 0o644}
	}
	put(inv.Online(), "cpu/online")
	for file, level := range map[string]topology.Level{
		"topology/thread_siblings_list": topology.Core, "topology/core_siblings_list": topology.Socket, "cache/index3/shared_cpu_list": topology.L3,
	} {
		for _, group := range inv.By(level) {
			members := group.Online().String()
			for _, cpu := range group.CPUs {
				if group.ID != topology.None {
					put(members, "cpu/cpu%d/%s", cpu.ID, file)
				}
			}
		}
	}
	for _, cpu := range inv.CPUs {
		put(1024-400*topology.Speed(cpu), "cpu/cpu%d/cpu_capacity", cpu.ID)
		if cpu.L3 != topology.None {
			put(3, "cpu/cpu%d/cache/index3/level", cpu.ID)
		}
	}
	for _, node := range inv.Nodes {
		put(node.CPUs, "node/node%d/cpulist", node.ID)
		put(fmt.Sprintf("Node %d MemTotal: %d kB", node.ID, node.Memory>>10), "node/node%d/meminfo", node.ID)
	}
	return files
}
