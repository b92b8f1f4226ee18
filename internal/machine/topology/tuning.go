package topology

import (
	"fmt"
	"regexp"

	"k8s.io/utils/cpuset"
)

// Tuning is the kernel's settings that bear on an encoder's speed.
type Tuning struct {
	// Governors is empty where the kernel does not set the frequency, as in most virtual machines.
	Governors map[Governor]cpuset.CPUSet
	// TransparentHugePages is always, madvise or never, or "" if unknown.
	TransparentHugePages string
	// IdleHugePages is the bytes set aside as huge pages of the default size that nothing uses or has claimed.
	IdleHugePages int64
}

// Governor is how a CPU's frequency is chosen.
type Governor struct {
	Name, Driver string
	// Preference is the hint given to a processor that picks its own frequency, or "".
	Preference string
}

var chosen = regexp.MustCompile(`\[(\w+)\]`)

func (sys sysfs) tuning(m Machine) Tuning {
	t := Tuning{Governors: map[Governor]cpuset.CPUSet{}}
	for _, cpu := range m.CPUs {
		dir := fmt.Sprintf("%s/cpu%d/cpufreq/", cpuDir, cpu.ID)
		if name := sys.text(dir + "scaling_governor"); name != "" {
			g := Governor{name, sys.text(dir + "scaling_driver"), sys.text(dir + "energy_performance_preference")}
			t.Governors[g] = t.Governors[g].Union(cpuset.New(cpu.ID))
		}
	}
	if mode := chosen.FindStringSubmatch(sys.text("sys/kernel/mm/transparent_hugepage/enabled")); mode != nil {
		t.TransparentHugePages = mode[1]
	}
	info := sys.text("proc/meminfo")
	free, _ := meminfo(info, "HugePages_Free")
	claimed, _ := meminfo(info, "HugePages_Rsvd")
	size, _ := meminfo(info, "Hugepagesize")
	t.IdleHugePages = max(0, (free-claimed)*size)
	return t
}
