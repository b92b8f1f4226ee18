package topology

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/cpuset"
)

// Kind is what a device is.
type Kind string

// The kinds of device that work is placed near.
const (
	NIC Kind = "nic"
	// VF is an SR-IOV virtual function of a NIC.
	VF  Kind = "vf"
	GPU Kind = "gpu"
)

// Device is a NIC, a virtual function or a GPU.
type Device struct {
	Kind Kind
	// Address is the PCI address, or "" for a NIC on another bus.
	Address string
	// Names are its network interfaces, its DRM nodes, and gpuN for the Nth GPU by address.
	Names []string
	// ID is the PCI vendor and device, such as 8086:1521.
	ID, Driver string
	// Node is its NUMA node, or None where the firmware does not say.
	Node int
	// Parent is the address of a virtual function's NIC, if known.
	Parent string
	// MostVFs is how many virtual functions it can have.
	MostVFs int
}

// Name is the name that people know the device by.
func (d Device) Name() string {
	if len(d.Names) > 0 {
		return d.Names[0]
	}
	return d.Address
}

// Device finds a device by any of its names, the path of its DRM node, or its PCI address.
func (inv Inventory) Device(name string) (Device, error) {
	var known []string
	for _, d := range inv.Devices {
		address := strings.ToLower(name)
		if slices.Contains(d.Names, strings.TrimPrefix(name, "/dev/dri/")) || d.Address != "" && (d.Address == address || d.Address == "0000:"+address) {
			return d, nil
		}
		if d.Kind != VF {
			known = append(known, d.Name())
		}
	}
	if known == nil {
		return Device{}, fmt.Errorf("there is no device %q: this machine shows no NIC or GPU", name)
	}
	return Device{}, fmt.Errorf("there is no NIC or GPU %q; choose one of %s", name, strings.Join(known, ", "))
}

// Beside is the CPUs of a device's NUMA node, and is empty if that is unknown.
func (inv Inventory) Beside(d Device) cpuset.CPUSet {
	if at := slices.IndexFunc(inv.Nodes, func(n NUMANode) bool { return n.ID == d.Node }); at >= 0 {
		return inv.Nodes[at].CPUs
	}
	return cpuset.CPUSet{}
}

const pciDir = "sys/bus/pci/devices"

// consoles are the vendors whose display adapters only show a screen: those in a server's management
// controller (ASPEED, Matrox, Huawei) and those that hypervisors emulate.
var consoles = []string{"1a03", "102b", "19e5", "1013", "1234", "1af4", "1b36", "15ad", "1414", "80ee", "1d0f"}

// attachment finds the PCI function that a class device hangs from, at most a virtio device away.
var attachment = regexp.MustCompile(`/([0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])/(?:virtio\d+/)?\w+/[^/]+$`)

func (sys sysfs) devices(m Machine) []Device {
	names, elsewhere := sys.deviceNames()
	var devices []Device
	gpus := 0
	for _, address := range sys.names(pciDir) {
		dir := path.Join(pciDir, address) + "/"
		vendor := strings.TrimPrefix(sys.text(dir+"vendor"), "0x")
		d := Device{Address: address, Names: names[address], MostVFs: sys.number(dir+"sriov_totalvfs", 0)}
		_, d.Driver = path.Split(sys.link(dir + "driver"))
		_, d.Parent = path.Split(sys.link(dir + "physfn"))
		const network, display = 2, 3
		switch class := sys.number(dir+"class", 0) >> 16; {
		case class == network && (d.Parent != "" || strings.HasSuffix(d.Driver, "vf")):
			// Without a physfn link, as inside a guest, only the driver tells a virtual function.
			d.Kind = VF
		case class == network:
			d.Kind = NIC
		case class == display && !slices.Contains(consoles, vendor):
			d.Kind, d.Names = GPU, slices.Insert(d.Names, 0, fmt.Sprint("gpu", gpus))
			gpus++
		default:
			continue
		}
		if vendor != "" {
			d.ID = vendor + ":" + strings.TrimPrefix(sys.text(dir+"device"), "0x")
		}
		if d.Node = sys.number(dir+"numa_node", None); d.Node < 0 {
			d.Node = onlyNode(m.Only(sys.cpus(dir+"local_cpulist", dir+"local_cpus")))
		}
		devices = append(devices, d)
	}
	for _, name := range elsewhere {
		devices = append(devices, Device{Kind: NIC, Names: []string{name}, Node: onlyNode(m)})
	}
	return devices
}

// deviceNames lists the names at each PCI address, and the network interfaces of hardware on other buses.
func (sys sysfs) deviceNames() (names map[string][]string, elsewhere []string) {
	names = map[string][]string{}
	for _, class := range []string{"net", "infiniband", "drm"} {
		for _, name := range sys.names("sys/class/" + class) {
			target := sys.link(path.Join("sys/class", class, name))
			if at := attachment.FindStringSubmatch(target); at != nil {
				names[at[1]] = append(names[at[1]], name)
			} else if class == "net" && target != "" && !strings.Contains(target, "/virtual/") {
				elsewhere = append(elsewhere, name)
			}
		}
	}
	return names, elsewhere
}

func onlyNode(m Machine) int {
	if nodes := m.By(Node); len(nodes) == 1 {
		return nodes[0].ID
	}
	return None
}
