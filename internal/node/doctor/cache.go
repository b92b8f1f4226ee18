package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"k8s.io/utils/cpuset"

	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/topology"
)

// Cache is a running process that serves video to a network.
type Cache struct {
	PID  int
	Name string
	CPUs cpuset.CPUSet
	Pod  cgroup.Pod
	// NICs are those that its traffic may pass through.
	NICs []NIC
	// Named is set if the user chose the NICs, and Hidden if there is no permission to see them.
	Named, Hidden bool
}

// NIC is a network device and its interrupts.
type NIC struct {
	topology.Device
	Interrupts []topology.Interrupt
}

// Caches reports whether a process is a known cache. Varnish's manager has one thread, and serves nothing.
func Caches(name string, threads func() int) bool { return name == "varnishd" && threads() > 1 }

const localGain = "In Varnish Software's study, a cache with a virtual function and the CPUs beside it filled its NIC with 5 CPUs in place of 8."

// placedNICs are those of a cache that some CPUs are nearer to than others.
func (n Node) placedNICs(c Cache) []NIC {
	return slices.DeleteFunc(slices.Clone(c.NICs), func(nic NIC) bool { return n.Beside(nic.Device).IsEmpty() })
}

func needsCaches(n Node) string {
	switch {
	case len(n.Caches) == 0:
		return "no cache is running"
	case n.Count(topology.Node) < 2:
		return "the machine has one NUMA node"
	}
	if slices.ContainsFunc(n.Caches, func(c Cache) bool { return len(n.placedNICs(c)) > 0 }) {
		return ""
	}
	return cmp.Or(n.hiddenCache(), "no NIC with a link is known to be on a NUMA node; name one with --nic")
}

func (n Node) hiddenCache() string {
	return unless(!slices.ContainsFunc(n.Caches, func(c Cache) bool { return c.Hidden }),
		"there is no permission to see a cache's NICs; run this with sudo, or name one with --nic")
}

// needsPlaces lets a finding through, but no pass that rests on a guess: the NIC beside a cache may only be for management.
func needsPlaces(n Node) string {
	if reason := needsCaches(n); reason != "" || farCaches(n) != nil {
		return reason
	}
	return cmp.Or(n.hiddenCache(), unless(!slices.ContainsFunc(n.Caches, func(c Cache) bool {
		nics := n.placedNICs(c)
		return !c.Named && slices.ContainsFunc(nics, func(nic NIC) bool { return nic.Node != nics[0].Node })
	}), "NICs on several NUMA nodes have a link; name the one that viewers come through with --nic"))
}

func farCaches(n Node) (found []Finding) {
	for _, c := range n.Caches {
		var near cpuset.CPUSet
		var places []string
		nics := n.placedNICs(c)
		for _, nic := range nics {
			near, places = near.Union(n.Beside(nic.Device)), append(places, fmt.Sprintf("%s is on node %d", nic.label(), nic.Node))
		}
		far := c.CPUs.Difference(near)
		if len(nics) == 0 || far.IsEmpty() {
			continue
		}
		f := Finding{
			Severity: Warning, Summary: "A cache is on another NUMA node than its NIC", PIDs: []int{c.PID},
			Evidence: fmt.Sprintf("%s may run on %s, in %s, and %s.", c.Name, topology.CPUsText(c.CPUs), n.nodesOf(c.CPUs), english.WordSeries(places, "and")),
			Cost:     "What it sends from there crosses the link between the nodes, which takes CPU time and caps the throughput. " + localGain,
			Fix:      fmt.Sprintf("Start it anew under taskset -c %s, so that its memory is there too; 'headroom edge config --near' gives the command.", near),
		}
		if !far.Equals(c.CPUs) {
			f.Summary = "A cache is not kept to its NIC's NUMA node"
		}
		if c.Pod.UID != "" {
			f.Fix = "Set the edge chart's sriov.resource, and turn on the CPU and topology managers; 'headroom node config --format sriov' lists the steps."
		}
		found = append(found, f)
	}
	return found
}

func needsInterrupts(n Node) string {
	if reason := needsCaches(n); reason != "" || farInterrupts(n) != nil {
		return reason
	}
	return cmp.Or(n.hiddenCache(), unless(slices.ContainsFunc(n.Caches, func(c Cache) bool {
		return slices.ContainsFunc(n.placedNICs(c), func(nic NIC) bool { return len(nic.Interrupts) > 0 })
	}), "the kernel shows no interrupts of a cache's NIC"))
}

func farInterrupts(n Node) (found []Finding) {
	for _, c := range n.Caches {
		for _, nic := range n.placedNICs(c) {
			near := n.Beside(nic.Device)
			var far cpuset.CPUSet
			var numbers []string
			for _, i := range nic.Interrupts {
				if away := i.CPUs.Intersection(n.Online()).Difference(near); !away.IsEmpty() {
					far, numbers = far.Union(away), append(numbers, strconv.Itoa(i.Number))
				}
			}
			if numbers == nil {
				continue
			}
			found = append(found, Finding{
				Severity: Warning, Summary: "A NIC interrupts CPUs of another NUMA node", PIDs: []int{c.PID},
				Evidence: fmt.Sprintf("%s is on node %d, and sends %d of its %s to %s, in %s.",
					nic.label(), nic.Node, len(numbers), english.Plural(len(nic.Interrupts), "interrupt", ""), topology.CPUsText(far), n.nodesOf(far)),
				Cost: "Those CPUs reach across the nodes for each packet that they receive or release, and for its socket.",
				Fix: fmt.Sprintf("Keep irqbalance from moving them, and run: for i in %s; do echo %s >/proc/irq/$i/smp_affinity_list; done",
					strings.Join(numbers, " "), near),
			})
		}
	}
	return found
}

// label has the address too, since a pod's name for an interface means nothing on the node.
func (nic NIC) label() string {
	if len(nic.Names) == 0 {
		return nic.Address
	}
	return fmt.Sprintf("%s (%s)", nic.Name(), nic.Address)
}

func (n Node) nodesOf(cpus cpuset.CPUSet) string {
	var ids []string
	for _, node := range n.Only(cpus).By(topology.Node) {
		ids = append(ids, strconv.Itoa(node.ID))
	}
	return english.PluralWord(len(ids), "node", "") + " " + english.WordSeries(ids, "and")
}
