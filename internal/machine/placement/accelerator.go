package placement

import (
	"slices"
	"strconv"
	"strings"

	"headroom/internal/machine/topology"
	"headroom/internal/video/codec"
)

// Accelerator is a device that may be able to encode.
type Accelerator struct {
	// Name is the path of its render node, or for NVENC its number.
	Name string
	// Node is its NUMA node, or topology.None.
	Node int
}

// vendors are the PCI vendors whose GPUs offer each kind of encoder.
var vendors = map[string][]string{codec.NVENC: {"10de"}, codec.QSV: {"8086"}, codec.VAAPI: {"8086", "1002"}}

// Accelerators lists the devices that are worth a trial with a kind of encoder. Where sysfs shows no GPU at
// all, as on Windows, under WSL or in a sandbox, that is the one which ffmpeg would take.
func Accelerators(devices []topology.Device, kind string) (found []Accelerator) {
	gpus := slices.DeleteFunc(slices.Clone(devices), func(d topology.Device) bool { return d.Kind != topology.GPU })
	if len(gpus) == 0 && kind == codec.NVENC {
		return []Accelerator{{"0", topology.None}}
	} else if len(gpus) == 0 {
		return []Accelerator{{"/dev/dri/renderD128", topology.None}}
	}
	for _, d := range gpus {
		render := slices.IndexFunc(d.Names, func(name string) bool { return strings.HasPrefix(name, "renderD") })
		switch vendor, _, _ := strings.Cut(d.ID, ":"); {
		case !slices.Contains(vendors[kind], vendor) || d.Driver == "vfio-pci": // which keeps it for a guest
		case kind == codec.NVENC:
			found = append(found, Accelerator{strconv.Itoa(len(found)), d.Node})
		case render >= 0:
			found = append(found, Accelerator{"/dev/dri/" + d.Names[render], d.Node})
		}
	}
	return found
}

// Proven narrows some Accelerators to those that passed their trial. A container sees all of its host's
// GPUs in sysfs, and NVIDIA's driver numbers only its own. So where some numbers fail, nothing tells where the rest are.
func Proven(all []Accelerator, kind string, works func(i int) bool) (proven []Accelerator) {
	for i, a := range all {
		if works(i) {
			proven = append(proven, a)
		}
	}
	if kind == codec.NVENC && len(proven) < len(all) && slices.ContainsFunc(all, func(a Accelerator) bool { return a.Node != all[0].Node }) {
		for i := range proven {
			proven[i].Node = topology.None
		}
	}
	return proven
}

// DeviceShape gives each of so many devices as many workers as its sessions allow, where a worker holds
// one for each rendition. A user's number of workers can only lower that.
func DeviceShape(s Supply, d Demand, devices, sessions, renditions int) Shape {
	workers := devices * max(1, sessions/renditions)
	if d.Workers > 0 {
		workers = min(workers, d.Workers)
	}
	shape := Shape{Workers: workers, Threads: d.Threads}
	if shape.Threads == 0 {
		shape.Threads = min(widest, max(1, s.CPUs()/workers))
	}
	if most := max(1, s.affords(d, shape.Threads)); most < workers {
		shape.Workers, shape.MemoryBound = most, true
	}
	return shape
}

// DeviceSlots places workers that feed devices. Slot i belongs to device i modulo their number, and has the
// run of that one's NUMA node: such a worker waits for its device half the time, and CPUs of its own would idle.
func DeviceSlots(s Supply, workers int, devices []Accelerator) []Slot {
	slots := make([]Slot, workers)
	for i := range slots {
		near := slices.DeleteFunc(s.usable(), func(cpu topology.CPU) bool { return cpu.Node != devices[i%len(devices)].Node })
		if slots[i] = slotOf(near); len(near) == 0 {
			slots[i].CPUs = s.Allowed
		}
	}
	return slots
}
