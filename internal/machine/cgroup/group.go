package cgroup

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/cpuset"
)

// Group is one control group. In v1 it is the same path in each controller's hierarchy.
type Group struct {
	Mount, Path string
	V2          bool
	// alone says that Mount is already one controller's.
	alone bool
}

// Root is the top of the hierarchies that are mounted at a directory.
func Root(mount string) Group {
	_, err := os.Stat(filepath.Join(mount, "cgroup.controllers"))
	return Group{Mount: mount, V2: err == nil}
}

// Child is a group below this one.
func (g Group) Child(name string) Group {
	g.Path = filepath.Join(g.Path, name)
	return g
}

func (g Group) dir(controller string) string {
	if g.V2 || g.alone {
		controller = ""
	}
	return filepath.Join(g.Mount, controller, g.Path)
}

// file picks a name by the version. Its controller is what comes before the first dot.
func (g Group) file(v1, v2 string) string {
	if g.V2 {
		v1 = v2
	}
	controller, _, _ := strings.Cut(v1, ".")
	return filepath.Join(g.dir(controller), v1)
}

func (g Group) words(v1, v2 string) []string { return words(g.file(v1, v2), "") }

func (g Group) children(controller string) (children []Group) {
	entries, _ := os.ReadDir(g.dir(controller))
	for _, entry := range entries {
		if entry.Type() == fs.ModeDir {
			children = append(children, g.Child(entry.Name()))
		}
	}
	return children
}

// Exists reports whether the group is there.
func (g Group) Exists() bool { return exists(g.dir("cpu")) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Threads lists those of the group and of all below it.
func (g Group) Threads() (threads []int) {
	name := "tasks"
	if g.V2 {
		name = "cgroup.threads"
	}
	for _, word := range words(g.dir("cpu"), name) {
		// A thread outside the reader's PID namespace shows as 0.
		if thread, _ := strconv.Atoi(word); thread > 0 {
			threads = append(threads, thread)
		}
	}
	for _, child := range g.children("cpu") {
		threads = append(threads, child.Threads()...)
	}
	return threads
}

// UsageFile is the file whose first number is the CPU time that the group has had, in the unit given.
func (g Group) UsageFile() (path string, unit time.Duration) {
	if unit = time.Nanosecond; g.V2 {
		unit = time.Microsecond
	}
	return g.file("cpuacct.usage", "cpu.stat"), unit
}

// PressureFile has, as its first total, the microseconds in which one of the group's threads has waited for a CPU. Only v2 has it.
func (g Group) PressureFile() string { return g.file("cpu.pressure", "cpu.pressure") }

// Throttled counts the periods in which the group, or one just below it, has used up its quota.
func (g Group) Throttled() (periods int64) {
	for _, group := range append(g.children("cpu"), g) {
		periods += statistic(group.words("cpu.stat", "cpu.stat"), "nr_throttled")
	}
	return periods
}

// Memory gives the group's working set, and the file cache within that, which /proc/meminfo counts as available.
func (g Group) Memory() (workingSet, cache int64) {
	stats := g.words("memory.stat", "memory.stat")
	below := func(name string) int64 { return max(statistic(stats, "total_"+name), statistic(stats, name)) }
	return max(0, number(g.words("memory.usage_in_bytes", "memory.current"), 0)-below("inactive_file")), below("active_file")
}

// Quota is the group's own, in CPUs, or 0.
func (g Group) Quota() float64 { return quota(g.dir("cpu")) }

// CPUs are those that a pod's containers may run on.
func (g Group) CPUs() (cpus cpuset.CPUSet) {
	for _, container := range g.children("cpuset") {
		own, _ := cpuset.Parse(strings.Join(container.words("cpuset.cpus", "cpuset.cpus.effective"), ""))
		cpus = cpus.Union(own)
	}
	return cpus
}

// MemoryLimit is the group's own, or 0.
func (g Group) MemoryLimit() int64 {
	if limit := number(g.words("memory.limit_in_bytes", "memory.max"), 0); limit < unlimited {
		return limit
	}
	return 0
}
