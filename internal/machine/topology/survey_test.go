package topology_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"headroom/internal/machine/topology"
	"headroom/test/testenv"
	"headroom/test/topologytest"
)

// The counts of the dumps are tested through the program, in test/node_test.go.
func TestRealMachines(t *testing.T) {
	slow := map[string]string{"hybrid-raptorlake": "12-19", "hybrid-pmu-lists": "8-15", "arm64-gb10": "0-4,10-14"}
	devices := map[string][]string{
		"xeon-2s-nic-per-node": {"nic eth0 0", "nic eth1 0", "nic ib0 1"},
		"xeon-2s-sriov":        {"nic 0000:01:00.0 -1", "nic 0000:05:00.1 1", "vf 0000:05:10.0 0", "vf 0000:05:11.5 1"},
		"power9-gpu-nodes":     {"gpu gpu0 0", "gpu gpu5 8"},
		"vm-no-l3":             {"nic ens3 0"},
		"vm-nvidia-gpu":        {"gpu gpu0 0"},
	}
	for _, dump := range topologytest.Dumps(t) {
		if dump.Cores == 0 {
			continue
		}
		t.Run(dump.Name, func(t *testing.T) {
			inv, err := topology.Survey(os.DirFS(topologytest.Unpack(t, dump.Name)))
			if err != nil {
				t.Fatal(err)
			}
			gotSlow := ""
			if kinds := inv.By(topology.Speed); len(kinds) > 1 || kinds[0].ID == 1 {
				gotSlow = kinds[len(kinds)-1].Online().String()
			}
			if gotSlow != slow[dump.Name] {
				t.Errorf("the slow CPUs are %q", gotSlow)
			}
			var found []string
			for _, d := range inv.Devices {
				found = append(found, fmt.Sprint(d.Kind, " ", d.Name(), " ", d.Node))
			}
			for _, want := range devices[dump.Name] {
				if !slices.Contains(found, want) {
					t.Errorf("%q is not among %q", want, found)
				}
			}
		})
	}
}

func TestMadeUpMachinesReadBack(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		want := topologytest.Any(t)
		got, err := topology.Survey(indexed(topologytest.Files(want)))
		if err != nil || !slices.Equal(got.CPUs, want.CPUs) || got.Memory != want.Memory || len(got.Nodes) != len(want.Nodes) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	})
}

// index spares MapFS its walk over every file for each directory, and for each file that is missing.
type index struct {
	fstest.MapFS
	dirs map[string][]fs.DirEntry
}

func indexed(files fstest.MapFS) index {
	x := index{files, map[string][]fs.DirEntry{}}
	seen := map[string]bool{}
	for name := range files {
		for at := strings.LastIndex(name, "/"); at > 0 && !seen[name]; at = strings.LastIndex(name, "/") {
			seen[name] = true
			x.dirs[name[:at]] = append(x.dirs[name[:at]], entry{name: name[at+1:]})
			name = name[:at]
		}
	}
	return x
}

type entry struct {
	fs.DirEntry
	name string
}

func (e entry) Name() string { return e.name }

func (x index) ReadDir(name string) ([]fs.DirEntry, error) { return x.dirs[name], nil }

func (x index) ReadFile(name string) ([]byte, error) {
	if file := x.MapFS[name]; file != nil {
		return file.Data, nil
	}
	return nil, fs.ErrNotExist
}

// No dump has these: a node without memory, a DRM render node, and the kernel's tuning.
func TestSurvey(t *testing.T) {
	files := topologytest.Files(topologytest.Shape{Sockets: 2, Nodes: 1, Caches: 1, Cores: 1, Threads: 1, NodeGiB: 4}.Inventory())
	const gpu = "sys/bus/pci/devices/0000:81:00.0/"
	for name, text := range map[string]string{
		"sys/devices/system/node/node1/meminfo": "Node 1 MemTotal:        0 kB",
		gpu + "class":                           "0x030000", gpu + "vendor": "0x8086", gpu + "numa_node": "1",
		"sys/bus/pci/devices/0000:02:00.0/class": "0x030000", "sys/bus/pci/devices/0000:02:00.0/vendor": "0x1a03",
		"sys/devices/system/cpu/cpu1/cpufreq/scaling_governor": "powersave",
		"sys/devices/system/cpu/cpu1/cpufreq/scaling_driver":   "acpi-cpufreq",
		"sys/kernel/mm/transparent_hugepage/enabled":           "always [madvise] never",
		"proc/meminfo": "HugePages_Free:  10\nHugePages_Rsvd:   4\nHugepagesize:   2048 kB",
	} {
		files[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	files["sys/class/drm/renderD128"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../../devices/pci0000:80/0000:81:00.0/drm/renderD128")}
	inv, err := topology.Survey(files)
	if err != nil || inv.Nodes[0].NoMemory || !inv.Nodes[1].NoMemory || inv.Memory != 4<<30 || len(inv.Devices) != 1 {
		t.Fatalf("got %+v, %v", inv, err)
	}
	for _, name := range []string{"gpu0", "renderD128", "/dev/dri/renderD128", "81:00.0", "0000:81:00.0"} {
		if d, err := inv.Device(name); err != nil || d.Node != 1 {
			t.Errorf("%s: got %+v, %v", name, d, err)
		}
	}
	if got := fmt.Sprint(inv.Tuning); got != fmt.Sprint("{map[{powersave acpi-cpufreq }:1] madvise ", 12<<20, "}") {
		t.Errorf("got %s", got)
	}
}

func FuzzSurvey(f *testing.F) {
	for i, seed := range []string{"", "-1", "0-9999", "ffffffff,00000003", "Node 0 MemTotal: 9999999999999 kB"} {
		f.Add(uint(i*5), seed)
	}
	f.Fuzz(func(t *testing.T, which uint, text string) {
		files := topologytest.Files(topologytest.Shape{Sockets: 2, Nodes: 1, Caches: 1, Cores: 1, Threads: 2}.Inventory())
		names, _ := fs.Glob(files, "sys/devices/system/*/*/*/*list")
		more, _ := fs.Glob(files, "sys/devices/system/node/*/*")
		names = append(append(names, more...), "sys/devices/system/cpu/online")
		files[names[which%uint(len(names))]].Data = []byte(text)
		if inv, err := topology.Survey(files); err == nil && (len(inv.CPUs) == 0 || len(inv.CPUs) > 4 || inv.Memory < 0) {
			t.Errorf("got %+v", inv)
		}
	})
}
