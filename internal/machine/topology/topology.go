// Package topology reads the machine: which CPUs share a core, an L3 cache, a NUMA node and a socket.
// Read gives only that, which is all that placing a worker takes. Survey adds memory, devices and settings.
// It reads through a file system, so a dump of another machine serves as well as the real one.
package topology

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"k8s.io/utils/cpuset"
)

// None is the Node, L3 or Socket of a CPU that the kernel gives none.
const None = -1

// CPU is one online hardware thread. Core, L3 and Socket are named by their lowest CPU,
// because the kernel's own ids can be -1 throughout, or the same on every core.
type CPU struct {
	ID, Core, L3, Node, Socket int
	// Slow marks the efficiency cores of a hybrid processor.
	Slow bool
}

// Machine lists the online CPUs by rising ID.
type Machine struct{ CPUs []CPU }

// Flat is a machine of which nothing is known but its CPUs.
func Flat(cpus cpuset.CPUSet) Machine {
	var m Machine
	for _, id := range cpus.List() {
		m.CPUs = append(m.CPUs, CPU{ID: id, Core: id, L3: None, Node: None, Socket: None})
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

// Only is the part of m on a set of CPUs.
func (m Machine) Only(cpus cpuset.CPUSet) Machine {
	part := Machine{make([]CPU, 0, cpus.Size())}
	for _, cpu := range m.CPUs {
		if cpus.Contains(cpu.ID) {
			part.CPUs = append(part.CPUs, cpu)
		}
	}
	return part
}

// WholeCores is a set of CPUs with all their siblings.
func (m Machine) WholeCores(cpus cpuset.CPUSet) cpuset.CPUSet {
	cores, ids := map[int]bool{}, cpus.UnsortedList()
	for _, cpu := range m.Only(cpus).CPUs {
		cores[cpu.Core] = true
	}
	for _, cpu := range m.CPUs {
		if cores[cpu.Core] {
			ids = append(ids, cpu.ID)
		}
	}
	return cpuset.New(ids...)
}

// A Level names the group that a CPU is in. Levels need not nest: an L3 cache can span NUMA nodes, and a node sockets.
type Level func(CPU) int

// Core is the level of SMT siblings.
func Core(cpu CPU) int { return cpu.Core }

// L3 is the level of the last cache.
func L3(cpu CPU) int { return cpu.L3 }

// Node is the level of NUMA nodes.
func Node(cpu CPU) int { return cpu.Node }

// Socket is the level of processor packages.
func Socket(cpu CPU) int { return cpu.Socket }

// Speed puts fast cores in group 0, and slow ones in group 1.
func Speed(cpu CPU) int {
	if cpu.Slow {
		return 1
	}
	return 0
}

// Group is the CPUs that share something, and the ID of that thing, which may be None.
type Group struct {
	ID int
	Machine
}

// By splits m at a level, by rising ID.
func (m Machine) By(level Level) []Group {
	members := map[int][]CPU{}
	for _, cpu := range m.CPUs {
		members[level(cpu)] = append(members[level(cpu)], cpu)
	}
	var groups []Group
	for _, id := range slices.Sorted(maps.Keys(members)) {
		groups = append(groups, Group{id, Machine{members[id]}})
	}
	return groups
}

// Count is the number of groups at a level, not counting None.
func (m Machine) Count(level Level) int {
	return len(slices.DeleteFunc(m.By(level), func(g Group) bool { return g.ID == None }))
}

// Largest is the number of CPUs in the largest group at a level.
func (m Machine) Largest(level Level) int {
	largest := 0
	for _, group := range m.By(level) {
		largest = max(largest, len(group.CPUs))
	}
	return largest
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
	caches, sockets := membership{}, membership{}
	var m Machine
	for _, id := range sys.numbered(cpuDir, "cpu") {
		dir := fmt.Sprintf("%s/cpu%d/", cpuDir, id)
		core := sys.cpus(dir+"topology/thread_siblings_list", dir+"topology/thread_siblings")
		if !online.Contains(id) && (!online.IsEmpty() || core.IsEmpty() || sys.text(dir+"online") == "0") {
			continue
		}
		cpu := CPU{ID: id, Core: lowest(core, id), Node: None}
		cpu.L3 = caches.of(id, func() cpuset.CPUSet {
			index := sys.l3(id)
			return sys.cpus(index+"/shared_cpu_list", index+"/shared_cpu_map")
		})
		cpu.Socket = sockets.of(id, func() cpuset.CPUSet {
			return sys.cpus(dir+"topology/core_siblings_list", dir+"topology/core_siblings")
		})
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

// membership names each CPU's group. One member's list serves them all, which spares most of the reading.
type membership map[int]int

func (groups membership) of(cpu int, members func() cpuset.CPUSet) int {
	if group, known := groups[cpu]; known {
		return group
	}
	listed := members()
	group := lowest(listed, None)
	for _, id := range listed.UnsortedList() {
		groups[id] = group
	}
	return group
}

// l3 is the directory of a CPU's L3 cache, or "".
func (sys sysfs) l3(cpu int) string {
	caches := fmt.Sprintf("%s/cpu%d/cache", cpuDir, cpu)
	for _, index := range sys.numbered(caches, "index") {
		if dir := fmt.Sprintf("%s/index%d", caches, index); sys.text(dir+"/level") == "3" {
			return dir
		}
	}
	return ""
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
			speeds[i] = sys.number(fmt.Sprintf("%s/cpu%d/%s", cpuDir, cpu.ID, file), 0)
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
