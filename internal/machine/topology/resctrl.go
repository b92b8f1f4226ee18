package topology

import (
	"io/fs"
	"regexp"
	"strings"

	"k8s.io/utils/cpuset"
)

// Resctrl is the machine as the kernel's cache partitioning lists it. It is empty unless that is mounted.
type Resctrl struct {
	// Caches is the number of L3 caches that can be partitioned.
	Caches int
	CPUs   cpuset.CPUSet
}

// With code and data apart, the resource is L3CODE and L3DATA.
var l3Schema = regexp.MustCompile(`(?m)^\s*L3\w*:(.*)$`)

// ReadResctrl needs no other part of sysfs.
func ReadResctrl(root fs.FS) (r Resctrl) {
	const dir = "sys/fs/resctrl/"
	sys := sysfs{root}
	if line := l3Schema.FindStringSubmatch(sys.text(dir + "schemata")); line != nil {
		r.Caches = strings.Count(line[1], "=")
	}
	// The top group has the CPUs that no other has.
	r.CPUs = sys.cpus(dir+"cpus_list", "")
	for _, group := range sys.names(strings.TrimSuffix(dir, "/")) {
		r.CPUs = r.CPUs.Union(sys.cpus(dir+group+"/cpus_list", ""))
	}
	return r
}
