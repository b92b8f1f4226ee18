package topology

import (
	"slices"
	"testing"
	"testing/fstest"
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
	if want := []CPU{{ID: 0, Node: 2, Socket: None}, {ID: 33, Node: None, Socket: None}}; err != nil || !slices.Equal(got.CPUs, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Read(fstest.MapFS{}); err == nil {
		t.Error("a machine without CPUs was accepted")
	}
}

func FuzzParseCPUs(f *testing.F) {
	for _, seed := range []string{"", "0-7,16-23", "0-99999999999", "3-1", "1,,2", " 1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if cpus, err := ParseCPUs(text); err == nil {
			if again, err := ParseCPUs(cpus.String()); err != nil || !again.Equals(cpus) || cpus.Size() > 10000 {
				t.Errorf("%q gives %s, and that %s, %v", text, cpus, again, err)
			}
		}
	})
}
