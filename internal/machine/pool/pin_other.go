//go:build !linux

package pool

import (
	"runtime"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/placement"
)

// Pins reports whether this system can pin a process to CPUs.
const Pins = false

// Allowed is the CPUs that the process may use.
func Allowed() cpuset.CPUSet { return FirstCPUs(runtime.NumCPU()) }

func placeThread(placement.Slot) {}

// Pin keeps every thread of a process to some CPUs, where the system can.
func Pin(int, cpuset.CPUSet) {}
