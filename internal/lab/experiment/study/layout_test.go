package study

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"headroom/internal/machine/topology"
	"headroom/test/testenv"
	"headroom/test/topologytest"
)

func TestSpread(t *testing.T) {
	m := topologytest.Study.Inventory().Machine
	large := Node{Name: "large", Machine: m, Allowed: m.Online(), CPUs: 126, Memory: 240 << 30, Pods: 110, Static: true}
	small := Node{Name: "small", Machine: topology.Flat(cpuset.New(0, 1)), Allowed: cpuset.New(0, 1), CPUs: 2, Memory: 4 << 30, Pods: 110}
	strict := large
	strict.WholeCores = true
	for _, c := range []struct {
		factors string
		nodes   []Node
		want    string
	}{
		{"where: cluster, cpus: 6, concurrency: fill", []Node{large}, "[21]"},
		{"where: cluster, cpus: 2, concurrency: fill, memory: 8Gi", []Node{large}, "[30]"},
		{"where: cluster, cpus: 0.1, concurrency: 192", []Node{large, small}, "there is room for 130 of its 192 workers"},
		{"where: cluster, cpus: 1, concurrency: 7", []Node{large, small}, "[5 2]"},
		{"where: cluster, cpus: 0.5, concurrency: 6, workersPerPod: 3", []Node{large, small}, "[3 3]"},
		{"where: cluster, cpus: 2, placement: scattered", []Node{large}, "the kubelet's static CPU manager chooses"},
		{"where: cluster, cpus: 1", []Node{strict}, "the kubelet of large gives only whole cores of 2 CPUs"},
		{"where: cluster, cpus: 1, concurrency: 3, workersPerPod: 2", []Node{strict}, "the kubelet of large gives only whole cores"},
		{"where: cluster, cpus: 1, concurrency: 4, workersPerPod: 2", []Node{strict}, "[4]"},
		{"where: cluster, cpus: 1, limit: quota", []Node{strict}, "[1]"},
		{"where: cluster, nodeSelector: a=b", nil, "no node that takes pods has the labels a=b"},
		{"cpus: 1, concurrency: 8, limit: quota", []Node{small}, "[8]"},
		{"cpus: 1, concurrency: 8, limit: pinned", []Node{small}, "there is room for 2 of its 8 workers (small has 2 CPUs to give)"},
		{"cpus: 4, limit: quota", []Node{small}, "there is room for 0 of its 1 workers"},
		{"memory: 8Gi", []Node{small}, "there is room for 0 of its 1 workers (small has 4.0 GiB to give)"},
		{"cpus: 0.5, limit: pinned", []Node{small}, "only whole CPUs can be pinned"},
		{"cpus: 2, placement: scattered", []Node{small}, "a scattered worker needs"},
	} {
		counts, err := mustParse(t, encoding+"factors: {"+c.factors+"}").Sweeps[0].Setting(0).Spread(c.nodes)
		got := fmt.Sprint(counts)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: %s, want %s", c.factors, got, c.want)
		}
	}
}

func TestThePublishedEncodesFitMachinesLikeTheFirstStudys(t *testing.T) {
	m := topologytest.Study.Inventory().Machine
	bare := Node{Name: "bare", Machine: m, Allowed: m.Online(), CPUs: 128, Memory: 240 << 30}
	node := Node{Name: "node", Machine: m, Allowed: m.Online(), CPUs: 126, Memory: 240 << 30, Pods: 110, Static: true}
	for _, name := range []string{"threads", "concurrency", "overhead"} {
		text, err := os.ReadFile(filepath.Join(testenv.Root(), "examples", "studies", name+".yaml"))
		if err != nil {
			t.Fatal(err)
		}
		s := mustParse(t, string(text))
		node.WholeCores = name == "threads"
		for where, nodes := range map[Where][]Node{OnMachine: {bare}, OnCluster: slices.Repeat([]Node{node}, cmp.Or(s.Cluster.Nodes, 2))} {
			for _, setting := range s.Settings(where) {
				if _, err := setting.Spread(nodes); err != nil {
					t.Errorf("%s: %+v: %v", name, setting, err)
				}
			}
		}
	}
}

func TestAlignedSharesACacheAndScatteredCrossesSockets(t *testing.T) {
	m := topologytest.Study.Inventory().Machine
	for scattered, want := range map[bool][3]int{false: {3, 1, 1}, true: {3, 3, 2}} {
		slots, err := Setting{Limit: Pinned, CPUs: 6, Scattered: scattered}.Slots(m, m.Online(), 16)
		if err != nil {
			t.Fatal(err)
		}
		for _, slot := range slots {
			if own := m.Only(slot.CPUs); [3]int{own.Count(topology.Core), own.Count(topology.L3), own.Count(topology.Node)} != want {
				t.Errorf("scattered %v: CPUs %s are not %v cores, caches and nodes", scattered, slot.CPUs, want)
			}
		}
	}
}

func TestPinnedWorkersShareNoCPUOnAnyMachine(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		m := topologytest.Any(t).Machine
		s := Setting{Limit: Pinned, CPUs: float64(rapid.IntRange(1, 12).Draw(t, "cpus")), Scattered: rapid.Bool().Draw(t, "scattered"), Concurrency: fill, WorkersPerPod: 1}
		counts, err := s.Spread([]Node{{Machine: m, Allowed: m.Online(), CPUs: float64(len(m.CPUs))}})
		if err != nil {
			return
		}
		slots, err := s.Slots(m, m.Online(), counts[0])
		var taken cpuset.CPUSet
		for _, slot := range slots {
			taken = taken.Union(slot.CPUs)
		}
		if err != nil || counts[0] == 0 || taken.Size() != counts[0]*int(s.CPUs) || !taken.IsSubsetOf(m.Online()) {
			t.Fatalf("%d workers have CPUs %s: %v", counts[0], taken, err)
		}
	})
}
