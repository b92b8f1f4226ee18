package pool

import "k8s.io/utils/cpuset"

// firstCPUs stands in for the real set where only its size is known.
func firstCPUs(n int) cpuset.CPUSet {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = i
	}
	return cpuset.New(ids...)
}
