//go:build !linux

package background

import (
	"k8s.io/utils/cpuset"

	"headroom/internal/machine/yield"
)

// Enter lowers the priority. This system cannot keep a process to some CPUs.
func Enter(cpuset.CPUSet) (_ Protection, leave func(), _ error) {
	return Protection{Level: Priority, Description: "it has the lowest priority that this system gives"}, func() {}, yield.Self()
}
