// Package topology reads the machine: which CPUs share a core, an L3 cache and a NUMA node.
// It reads through a file system, so a dump of another machine serves as well as the real one.
package topology

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"
)

// None is the Node or L3 of a CPU that the kernel gives none.
const None = -1

// CPU is one online hardware thread. Core and L3 are named by their lowest CPU.
type CPU struct {
	ID, Core, L3, Node int
	// Slow marks the efficiency cores of a hybrid processor.
	Slow bool
}

// Machine lists the online CPUs by rising ID.
type Machine struct{ CPUs []CPU }

// Flat is a machine of which nothing is known but its CPUs.
func Flat(cpus cpuset.CPUSet) Machine {
	var m Machine
	for _, id := range cpus.List() {
		m.CPUs = append(m.CPUs, CPU{ID: id, Core: id, L3: None, Node: None})
	}
	return m
}

// Online is the set of m's CPUs.
func (m Machine) Online() cpuset.CPUSet {
	ids := make([]int, len(m.CPUs))
	for i, cpu := range m.CPUs {
		ids[i] = cpu.ID
	}
	return cpuset.New(ids...)
}

const (
	cpuDir  = "sys/devices/system/cpu"
	nodeDir = "sys/devices/system/node"
)

// Read describes the machine whose root directory is given.
func Read(root fs.FS) (Machine, error) {
	sys := sysfs{root}
	nodes := map[int]int{}
	for _, node := range sys.numbered(nodeDir, "node") {
		dir := fmt.Sprintf("%s/node%d/", nodeDir, node)
		for _, id := range sys.cpus(dir+"cpulist", dir+"cpumap").UnsortedList() {
			nodes[id] = node
		}
	}
	online := sys.cpus(cpuDir+"/online", "")
	var m Machine
	for _, id := range sys.numbered(cpuDir, "cpu") {
		dir := fmt.Sprintf("%s/cpu%d/", cpuDir, id)
		core := sys.cpus(dir+"topology/thread_siblings_list", dir+"topology/thread_siblings")
		if !online.Contains(id) && (!online.IsEmpty() || core.IsEmpty() || sys.text(dir+"online") == "0") {
			continue
		}
		cpu := CPU{ID: id, Core: lowest(core, id), L3: sys.l3(dir), Node: None}
		if node, ok := nodes[id]; ok {
			cpu.Node = node
		}
		m.CPUs = append(m.CPUs, cpu)
	}
	if len(m.CPUs) == 0 {
		return m, fmt.Errorf("no CPU is listed in %s", cpuDir)
	}
	sys.markSlow(m.CPUs)
	return m, nil
}

func (sys sysfs) l3(cpu string) int {
	for _, index := range sys.numbered(path.Join(cpu, "cache"), "index") {
		dir := fmt.Sprintf("%scache/index%d/", cpu, index)
		if sys.text(dir+"level") == "3" {
			return lowest(sys.cpus(dir+"shared_cpu_list", dir+"shared_cpu_map"), None)
		}
	}
	return None
}

// markSlow goes by Intel's own list where there is one, then by the scheduler's capacities, then by
// top frequency. Cores of one kind differ by a few percent, so only a large gap counts.
func (sys sysfs) markSlow(cpus []CPU) {
	if atoms := sys.cpus("sys/devices/cpu_atom/cpus", ""); !atoms.IsEmpty() {
		for i := range cpus {
			cpus[i].Slow = atoms.Contains(cpus[i].ID)
		}
		return
	}
	for _, file := range []string{"cpu_capacity", "cpufreq/cpuinfo_max_freq"} {
		speeds := make([]int, len(cpus))
		for i, cpu := range cpus {
			speeds[i], _ = strconv.Atoi(sys.text(fmt.Sprintf("%s/cpu%d/%s", cpuDir, cpu.ID, file)))
		}
		if threshold := slices.Max(speeds) * 85 / 100; 0 < slices.Min(speeds) && slices.Min(speeds) < threshold {
			for i := range cpus {
				cpus[i].Slow = speeds[i] < threshold
			}
			return
		}
	}
}

func lowest(cpus cpuset.CPUSet, otherwise int) int {
	if cpus.IsEmpty() {
		return otherwise
	}
	return cpus.List()[0]
}

// sysfs reads attributes, any of which a kernel or a hypervisor may leave out.
type sysfs struct{ root fs.FS }

func (sys sysfs) text(name string) string {
	data, _ := fs.ReadFile(sys.root, name)
	return strings.Trim(string(data), " \n\x00")
}

// numbered lists the n of the entries in dir that are named prefix followed by n.
func (sys sysfs) numbered(dir, prefix string) []int {
	entries, _ := fs.ReadDir(sys.root, dir)
	var numbers []int
	for _, entry := range entries {
		if digits, ok := strings.CutPrefix(entry.Name(), prefix); ok {
			if n, err := strconv.Atoi(digits); err == nil {
				numbers = append(numbers, n)
			}
		}
	}
	slices.Sort(numbers)
	return numbers
}

// cpus reads a CPU list, or else a hexadecimal mask, which is all that old kernels have.
func (sys sysfs) cpus(list, mask string) cpuset.CPUSet {
	if set, err := cpuset.Parse(sys.text(list)); err == nil && !set.IsEmpty() {
		return set
	}
	var ids []int
	digits := strings.ReplaceAll(sys.text(mask), ",", "")
	for i := range len(digits) {
		nibble, _ := strconv.ParseUint(digits[len(digits)-1-i:][:1], 16, 4)
		for bit := range 4 {
			if nibble>>bit&1 == 1 {
				ids = append(ids, 4*i+bit)
			}
		}
	}
	return cpuset.New(ids...)
}
