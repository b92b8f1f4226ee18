package topology

import (
	"os"
	"os/exec"
	"slices"
	"testing"
	"testing/fstest"

	"headroom/internal/testenv"
)

func TestReadMasksAndOfflineCPUs(t *testing.T) {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"cpu/online":                                "0,33",
		"cpu/cpu0/topology/thread_siblings":         "00000002,00000001",
		"cpu/cpu0/cache/index2/level":               "3",
		"cpu/cpu0/cache/index2/shared_cpu_list":     "0,33",
		"cpu/cpu1/online":                           "0",
		"cpu/cpu33/topology/thread_siblings_list":   "0,33",
		"cpu/cpufreq/policy0/scaling_governor_name": "x",
		"node/node2/cpumap":                         "00000000,00000001",
	} {
		files["sys/devices/system/"+name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	got, err := Read(files)
	if want := []CPU{{ID: 0, Node: 2}, {ID: 33, L3: None, Node: None}}; err != nil || !slices.Equal(got.CPUs, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Read(fstest.MapFS{}); err == nil {
		t.Error("a machine without CPUs was accepted")
	}
}

func TestRealMachines(t *testing.T) {
	type counts struct{ caches, cores, cpus, slow int }
	for name, want := range map[string]counts{
		"xeon-2s-smt": {2, 16, 32, 0}, "xeon-2s-sriov": {2, 12, 24, 0}, "xeon-2s-nic-per-node": {2, 16, 16, 0},
		"xeon-2s-snc-pmem": {2, 56, 112, 0}, "xeon-4s-3-nodes": {4, 32, 64, 0}, "xeon-2s-offline-cpu0": {2, 17, 17, 0},
		"epyc-7451-2s": {16, 48, 96, 0}, "hybrid-raptorlake": {1, 14, 20, 8}, "hybrid-pmu-lists": {1, 12, 16, 8},
		"arm64-kunpeng920": {4, 128, 128, 0}, "arm64-gb10": {2, 20, 20, 10}, "power7-smt4": {0, 16, 64, 0},
		"power9-gpu-nodes": {4, 8, 32, 0}, "vm-s390-no-cache": {0, 3, 3, 0}, "vm-no-l3": {0, 2, 2, 0},
		"vm-offline-cpus": {2, 2, 2, 0}, "vm-nvidia-gpu": {1, 8, 8, 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if out, err := exec.Command("tar", "-xzf", testenv.Shared(t, "topology/"+name+".tar.gz"), "-C", dir).CombinedOutput(); err != nil {
				t.Fatal(err, string(out))
			}
			m, err := Read(os.DirFS(dir))
			caches, cores, slow := map[int]bool{}, map[int]bool{}, 0
			for _, cpu := range m.CPUs {
				caches[cpu.L3], cores[cpu.Core] = true, true
				if cpu.Slow {
					slow++
				}
			}
			delete(caches, None)
			if got := (counts{len(caches), len(cores), len(m.CPUs), slow}); err != nil || got != want {
				t.Errorf("got %+v, %v; want %+v", got, err, want)
			}
		})
	}
}
