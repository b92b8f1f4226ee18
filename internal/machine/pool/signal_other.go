//go:build !linux

package pool

import (
	"os"

	"k8s.io/utils/cpuset"
)

// signalFamily needs Linux. Elsewhere a suspended process would outlive a server that is killed.
func signalFamily(*os.Process, bool) bool { return false }

func makeIdle(int) {}

func runningOn(int) cpuset.CPUSet { return cpuset.New() }
