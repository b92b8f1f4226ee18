package transcode

import (
	"fmt"
	"math/rand/v2"
	"os"

	"k8s.io/utils/cpuset"

	"headroom/internal/cgroup"
	"headroom/internal/placement"
	"headroom/internal/pool"
	"headroom/internal/topology"
)

// Host is the machine as this process may use it.
type Host struct {
	machine topology.Machine
	groups  cgroup.Groups
	only    cpuset.CPUSet
	memory  int64
	seed    uint64
}

// NewHost reads the machine. If only is not empty, no other CPUs are used.
func NewHost(only cpuset.CPUSet) (*Host, error) {
	if allowed := pool.Allowed(); !only.IsSubsetOf(allowed) {
		return nil, fmt.Errorf("--cpus %s: this process may use only CPUs %s; choose among those", only, allowed)
	}
	h := &Host{groups: cgroup.Find("/"), only: only, memory: topology.AvailableMemory(), seed: rand.Uint64()}
	// Without sysfs, as on macOS and Windows, each CPU counts as a core of its own.
	h.machine, _ = topology.Read(os.DirFS("/"))
	if limit := h.groups.Limits().Memory; limit > 0 && (h.memory == 0 || limit < h.memory) {
		h.memory = limit
	}
	return h, nil
}

// Supply reads the CPUs anew, since a kubelet or an administrator can change them at any time.
// The memory is what was free at the start, before the workers took theirs.
func (h *Host) Supply() placement.Supply {
	allowed := pool.Allowed()
	if narrowed := allowed.Intersection(h.only); !narrowed.IsEmpty() {
		allowed = narrowed
	}
	return placement.Supply{Machine: h.machine, Allowed: allowed, Quota: h.groups.Limits().CPUs, Memory: h.memory, Seed: h.seed}
}

// Slots places the workers of a shape on the CPUs as they are now.
func (h *Host) Slots(shape placement.Shape) []placement.Slot {
	return placement.Slots(h.Supply(), shape)
}

// Pool makes a pool of workers of a shape.
func (h *Host) Pool(shape placement.Shape) *pool.Pool {
	return pool.New(func() []placement.Slot { return h.Slots(shape) }, h.memory)
}
