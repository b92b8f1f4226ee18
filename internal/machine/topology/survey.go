package topology

import (
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"
)

// Inventory is all that is known of a machine. A size of 0 is none, or unknown.
type Inventory struct {
	Machine
	// Model is the processor's name, if the kernel gives one.
	Model string
	// Offline CPUs are fitted but switched off. Isolated ones are online, but the kernel moves no thread to or among them.
	Offline, Isolated cpuset.CPUSet
	// Nodes includes those without CPUs. It is empty on a kernel without NUMA.
	Nodes []NUMANode
	// L3Bytes is the size of each L3 cache.
	L3Bytes map[int]int64
	// Memory is the bytes beside CPUs. It leaves out nodes of GPU, persistent or CXL memory.
	Memory  int64
	Devices []Device
	Tuning  Tuning
}

// NUMANode is one node of memory.
type NUMANode struct {
	ID     int
	CPUs   cpuset.CPUSet
	Memory int64
	// NoMemory tells a node that has none from one whose size is unknown.
	NoMemory bool
}

// Survey describes in full the machine whose root directory is given.
func Survey(root fs.FS) (Inventory, error) {
	m, err := Read(root)
	if err != nil {
		return Inventory{}, err
	}
	sys := sysfs{root}
	inv := Inventory{
		Machine:  m,
		Offline:  sys.cpus(cpuDir+"/present", "").Union(cpuset.New(sys.numbered(cpuDir, "cpu")...)).Difference(m.Online()),
		Isolated: sys.cpus(cpuDir+"/isolated", "").Intersection(m.Online()),
		Nodes:    sys.nodes(m),
		L3Bytes:  map[int]int64{},
		Devices:  sys.devices(m),
		Tuning:   sys.tuning(m),
	}
	if model := modelLine.FindStringSubmatch(sys.text("proc/cpuinfo")); model != nil {
		inv.Model = strings.Join(strings.Fields(model[1]), " ")
	}
	for _, cache := range m.By(L3) {
		kib, _ := strconv.ParseUint(strings.TrimSuffix(sys.text(sys.l3(cache.CPUs[0].ID)+"/size"), "K"), 10, 32)
		inv.L3Bytes[cache.ID] = int64(kib) << 10
	}
	var near, far int64
	for _, node := range inv.Nodes {
		if node.CPUs.IsEmpty() {
			far += node.Memory
		} else {
			near += node.Memory
		}
	}
	total, _ := meminfo(sys.text("proc/meminfo"), "MemTotal")
	if inv.Memory = total - far; inv.Memory <= 0 {
		inv.Memory = near
	}
	return inv, nil
}

// The second spelling is POWER's.
var modelLine = regexp.MustCompile(`(?m)^(?:model name|cpu)\s*: (.+)$`)

func (sys sysfs) nodes(m Machine) []NUMANode {
	members := map[int]cpuset.CPUSet{}
	for _, node := range m.By(Node) {
		members[node.ID] = node.Online()
	}
	var nodes []NUMANode
	for _, id := range sys.numbered(nodeDir, "node") {
		size, known := meminfo(sys.text(fmt.Sprintf("%s/node%d/meminfo", nodeDir, id)), "MemTotal")
		nodes = append(nodes, NUMANode{ID: id, CPUs: members[id], Memory: size, NoMemory: known && size == 0})
	}
	return nodes
}

// meminfo reads one line of the machine's meminfo or of a node's: a size in bytes, or else a count.
func meminfo(text, name string) (value int64, known bool) {
	line := regexp.MustCompile(`(?m)\b` + name + `:\s+(\d{1,13})( kB)?$`).FindStringSubmatch(text)
	if line == nil {
		return 0, false
	}
	value, _ = strconv.ParseInt(line[1], 10, 64)
	if line[2] != "" {
		value <<= 10
	}
	return value, true
}
