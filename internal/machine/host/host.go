// Package host reads what this process may use of the machine, and lays workers out on that.
package host

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/placement"
	"headroom/internal/machine/pool"
	"headroom/internal/machine/process"
	"headroom/internal/machine/topology"
)

// Host is the machine as this process may use it.
type Host struct {
	machine topology.Machine
	groups  cgroup.Groups
	only    cpuset.CPUSet
	// memory is what is free, and most a limit on that, or 0.
	memory, most int64
	seed         uint64
	// guest is the CPUs to keep busy where they are borrowed, and otherwise 0.
	guest int
}

// Borrow says that someone else sets the CPUs from moment to moment, and that so many are to be kept busy.
// The workers then stay the same, and none is pinned, so that each can use whichever CPU is idle.
// The memory is a limit that the process cannot see for itself, or 0.
func (h *Host) Borrow(cpus int, memory int64) {
	h.guest, h.most = cpus, memory
	h.limit(memory)
}

func (h *Host) limit(memory int64) {
	if memory > 0 && (h.memory == 0 || memory < h.memory) {
		h.memory = memory
	}
}

// Memory is the bytes that were free when the host was read, or 0 where that is not known.
func (h *Host) Memory() int64 { return h.memory }

// Now is the host with its memory read anew. What some workers hold counts as free, since the pool that runs them counts it too.
func (h *Host) Now(workers []int) *Host {
	now := *h
	if now.memory = topology.AvailableMemory(); now.memory > 0 {
		for _, pid := range workers {
			now.memory += process.FamilyMemory(pid)
		}
	}
	now.limit(h.groups.Limits().Memory)
	now.limit(h.most)
	return &now
}

// New reads the machine. If only is not empty, no other CPUs are used.
func New(only cpuset.CPUSet) (*Host, error) {
	h := &Host{groups: cgroup.Find("/"), seed: rand.Uint64()}
	// Without sysfs, as on macOS and Windows, each CPU counts as a core of its own.
	h.machine, _ = topology.Read(os.DirFS("/"))
	return h.Now(nil).Only(only)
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
// The memory is what was free when the host was read, with none of it taken by workers.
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
	if !l.Devices {
		l.Share = h.share(shape.Workers * shape.Threads)
	}
	return l
}

// Client is a job that runs here.
func (h *Host) Client(name string, priority pool.Priority, most int) *pool.Client {
	return &pool.Client{Name: name, Priority: priority, Most: most, CPUs: h.only, Share: h.share(math.MaxInt), CPUShare: h.share(1)}
}

// share is the part of the whole machine that so many of the host's CPUs are.
func (h *Host) share(cpus int) float64 {
	whole := *h
	whole.only = cpuset.New()
	return float64(min(cpus, h.Supply().CPUs())) / float64(whole.Supply().CPUs())
}
