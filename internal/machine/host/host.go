// Package host reads what this process may use of the machine, and lays workers out on that.
package host

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/placement"
	"headroom/internal/machine/pool"
	"headroom/internal/machine/topology"
)

// Host is the machine as this process may use it.
type Host struct {
	machine topology.Machine
	groups  cgroup.Groups
	only    cpuset.CPUSet
	memory  int64
	seed    uint64
	// guest is the CPUs to keep busy where they are borrowed, and otherwise 0.
	guest int
}

// Borrow says that someone else sets the CPUs from moment to moment, and that so many are to be kept busy.
// The workers then stay the same, and none is pinned, so that each can use whichever CPU is idle.
// The memory is a limit that the process cannot see for itself, or 0.
func (h *Host) Borrow(cpus int, memory int64) {
	h.guest = cpus
	h.limit(memory)
}

func (h *Host) limit(memory int64) {
	if memory > 0 && (h.memory == 0 || memory < h.memory) {
		h.memory = memory
	}
}

// Memory is the bytes that were free at the start, or 0 where that is not known.
func (h *Host) Memory() int64 { return h.memory }

// New reads the machine. If only is not empty, no other CPUs are used.
func New(only cpuset.CPUSet) (*Host, error) {
	h := &Host{groups: cgroup.Find("/"), memory: topology.AvailableMemory(), seed: rand.Uint64()}
	// Without sysfs, as on macOS and Windows, each CPU counts as a core of its own.
	h.machine, _ = topology.Read(os.DirFS("/"))
	h.limit(h.groups.Limits().Memory)
	return h.Only(only)
}

// Only is the host for a job that keeps to some of its CPUs, or with none to all.
func (h *Host) Only(cpus cpuset.CPUSet) (*Host, error) {
	if allowed := pool.Allowed(); !cpus.IsSubsetOf(allowed) {
		return nil, fmt.Errorf("`cpus` %s: this process may use only CPUs %s; choose among those", cpus, allowed)
	}
	narrowed := *h
	narrowed.only = cpus
	return &narrowed, nil
}

// Supply reads the CPUs anew, since a kubelet or an administrator can change them at any time.
// The memory is what was free at the start, before the workers took theirs.
func (h *Host) Supply() placement.Supply {
	if h.guest > 0 {
		return placement.Supply{Allowed: pool.FirstCPUs(h.guest), Memory: h.memory}
	}
	allowed := pool.Allowed()
	if narrowed := allowed.Intersection(h.only); !narrowed.IsEmpty() {
		allowed = narrowed
	}
	return placement.Supply{Machine: h.machine, Allowed: allowed, Quota: h.groups.Limits().CPUs, Memory: h.memory, Seed: h.seed}
}

// Layout places the workers of a shape, beside their devices if they have any.
func (h *Host) Layout(shape placement.Shape, devices []placement.Accelerator) pool.Layout {
	l := pool.Layout{Name: fmt.Sprint(shape.Workers, shape.Threads, shape.Forced, h.only, devices), Threads: shape.Threads, Devices: len(devices) > 0}
	l.Slots = func() []placement.Slot {
		switch {
		case h.guest > 0:
			return slices.Repeat([]placement.Slot{{Node: topology.None, L3: topology.None}}, shape.Workers)
		case l.Devices:
			return placement.DeviceSlots(h.Supply(), shape.Workers, devices)
		}
		return placement.Slots(h.Supply(), shape)
	}
	whole := *h
	if whole.only = cpuset.New(); !l.Devices {
		l.Share = float64(min(shape.Workers*shape.Threads, h.Supply().CPUs())) / float64(whole.Supply().CPUs())
	}
	return l
}
