package pool

import (
	"os"

	"k8s.io/utils/cpuset"
)

// Narrow keeps this process to some of its CPUs, and with it the children that it starts outside any pool.
func Narrow(cpus cpuset.CPUSet) { Pin(os.Getpid(), cpus) }

// FirstCPUs stands in for the real set where only its size is known.
func FirstCPUs(n int) cpuset.CPUSet {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = i
	}
	return cpuset.New(ids...)
}
