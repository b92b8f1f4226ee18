package topology

import (
	"io/fs"
	"path"
	"slices"
	"strconv"

	"k8s.io/utils/cpuset"
)

// Linked lists the devices that have a network interface whose link is up. A sysfs shows the interfaces of one
// network namespace, so in a container's root these are the ones that were moved into it.
func (inv Inventory) Linked(root fs.FS) (linked []Device) {
	sys := sysfs{root}
	names, _ := sys.deviceNames()
	for _, d := range inv.Devices {
		if slices.ContainsFunc(names[d.Address], func(name string) bool { return sys.text(path.Join("sys/class/net", name, "operstate")) == "up" }) {
			d.Names = names[d.Address]
			linked = append(linked, d)
		}
	}
	return linked
}

// Interrupt is one of a device's, and the CPUs that take it.
type Interrupt struct {
	Number int
	CPUs   cpuset.CPUSet
}

// Interrupts lists those of a PCI device that a driver handles.
func Interrupts(root fs.FS, d Device) (all []Interrupt) {
	sys := sysfs{root}
	for _, number := range sys.numbered(path.Join(pciDir, d.Address, "msi_irqs"), "") {
		dir := path.Join("proc/irq", strconv.Itoa(number))
		// Each handler has a directory. The kernel picks one CPU of those allowed, and old ones do not say which.
		entries, _ := fs.ReadDir(root, dir)
		cpus := sys.cpus(dir+"/effective_affinity_list", dir+"/smp_affinity")
		if slices.ContainsFunc(entries, fs.DirEntry.IsDir) && !cpus.IsEmpty() {
			all = append(all, Interrupt{number, cpus})
		}
	}
	return all
}
