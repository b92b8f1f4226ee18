package fit

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/resource"
	"k8s.io/utils/cpuset"

	"headroom/internal/machine/topology"
)

// smtLabel is set by Node Feature Discovery.
const smtLabel = "feature.node.kubernetes.io/cpu-hardware_multithreading"

// exclusiveCPUs lists how many CPUs a static CPU manager gives to each of some containers of a pod, where it gives any.
func exclusiveCPUs(pod *corev1.Pod, of []*corev1.Container) (counts []int) {
	if helpers.IsPodLevelResourcesSet(pod) {
		return nil
	}
	for _, c := range containers(pod) {
		for _, name := range []corev1.ResourceName{CPU, Memory} {
			if limit := c.Resources.Limits[name]; limit.IsZero() || limit.Cmp(c.Resources.Requests[name]) != 0 {
				return nil // not Guaranteed
			}
		}
	}
	for _, c := range of {
		if millis := c.Resources.Requests.Cpu().MilliValue(); millis%1000 == 0 {
			counts = append(counts, int(millis/1000))
		}
	}
	return counts
}

// Pins reports whether a static CPU manager would give a workload's pods CPUs of their own.
func (c Cluster) Pins(w Workload) bool {
	pod, err := c.admit(w.Pod)
	return err == nil && len(exclusiveCPUs(pod, containers(pod))) > 0
}

// CPUs is how many the node has.
func (n *Node) CPUs() int {
	const most = 1 << 14
	capacity, _ := n.supply()
	return int(min(most, capacity[CPU]/1000))
}

// layout is the node's own, or a regular one numbered as Linux does on x86. The note tells of a guess that matters.
func (n *Node) layout() (m topology.Machine, note string) {
	cpus := n.CPUs()
	if len(n.Machine.CPUs) == cpus {
		return n.Machine, ""
	}
	threads := cmp.Or(n.ThreadsPerCore, map[string]int{"true": 2, "false": 1}[n.Labels[smtLabel]])
	if threads == 0 && n.Kubelet.WholeCores() {
		note = "A core is taken to have 2 threads; if not, give --threads-per-core or --sysroot. "
	}
	if n.NUMANodes == 0 && n.Kubelet.aligns() {
		note += "A node is taken to have one NUMA node; if not, give --numa-nodes or --sysroot."
	}
	cores := max(1, cpus/cmp.Or(threads, 2))
	for id := range cpus {
		m.CPUs = append(m.CPUs, topology.CPU{ID: id, Core: id % cores, Node: id % cores * max(1, n.NUMANodes) / cores})
	}
	return m, note
}

// threadsPerCore is the kubelet's own sum, which gives 1 on a hybrid processor.
func threadsPerCore(m topology.Machine) int {
	return max(1, len(m.CPUs)/max(1, len(m.By(topology.Core))))
}

func (k *Kubelet) aligns() bool {
	return k.TopologyManagerPolicy == "restricted" || k.TopologyManagerPolicy == "single-numa-node"
}

// assignable is the CPUs that the kubelet can hand out. Given only an amount to reserve, it takes the lowest cores.
func (k *Kubelet) assignable(m topology.Machine) topology.Machine {
	reserved, _ := topology.ParseCPUs(k.ReservedSystemCPUs)
	if reserved.IsEmpty() {
		var byCore []int
		for _, core := range m.By(topology.Core) {
			byCore = append(byCore, core.Online().List()...)
		}
		reserved = cpuset.New(byCore[:min(len(byCore), int(k.reserved(CPU, 0)+999)/1000)]...)
	}
	if k.WholeCores() {
		reserved = m.WholeCores(reserved)
	}
	return m.Only(m.Online().Difference(reserved))
}

// pin settles Fits. The scheduler knows nothing of cores, so a kubelet can get more pods than it has cores for.
func (c *Count) pin(pod *corev1.Pod) (note string) {
	k, all := c.node.Kubelet, exclusiveCPUs(pod, containers(pod))
	if c.Fits = c.Scheduled; c.Fits == 0 || len(all) == 0 {
		return ""
	} else if k == nil {
		return "The pod would get CPUs of its own from a static CPU manager, but no kubelet's settings are known. " +
			"To count whole cores, add a KubeletConfiguration to the files."
	} else if !k.Static() {
		return ""
	}
	m, note := c.node.layout()
	threads := threadsPerCore(m)
	if odd := slices.IndexFunc(all, func(n int) bool { return n%threads != 0 }); odd >= 0 && k.WholeCores() {
		c.Fits, c.Binds = 0, []string{"whole cores"}
		c.Reason = fmt.Sprintf("a request of %d is not whole cores of %d threads, so the kubelet fails each pod with SMTAlignmentError", all[odd], threads)
		return note
	}
	pool := newCPUPool(k, m)
	for _, other := range c.pods {
		pool.take(other)
	}
	free, admitted := sum(pool.free), 0
	for admitted < c.Scheduled && pool.take(pod) {
		admitted++
	}
	if admitted == c.Scheduled {
		return note
	}
	c.Fits, c.Binds = admitted, []string{"whole cores"}
	c.Reason = fmt.Sprintf("%d CPUs are free in whole cores, so the kubelet fails the other %d with SMTAlignmentError", free, c.Scheduled-admitted)
	if sum(pool.free) >= max(slices.Max(all), sum(exclusiveCPUs(pod, longRunning(pod)))) {
		c.Binds = []string{"NUMA"}
		c.Reason = fmt.Sprintf("no NUMA node has enough CPUs left for one more, so the kubelet fails the other %d with TopologyAffinityError", c.Scheduled-admitted)
	}
	return note
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// cpuPool counts the free CPUs of each NUMA node.
type cpuPool struct {
	kubelet *Kubelet
	free    []int
	// widest is the most CPUs that a NUMA node has.
	widest int
}

func newCPUPool(k *Kubelet, m topology.Machine) *cpuPool {
	pool, assignable := &cpuPool{kubelet: k}, k.assignable(m).Online()
	for _, node := range m.By(topology.Node) {
		pool.free, pool.widest = append(pool.free, node.Online().Intersection(assignable).Size()), max(pool.widest, len(node.CPUs))
	}
	return pool
}

// take gives a pod its CPUs, or none. Those of an init container go on to the containers after it.
func (p *cpuPool) take(pod *corev1.Pod) bool {
	pieces := exclusiveCPUs(pod, longRunning(pod))
	if peak := slices.Max(append(exclusiveCPUs(pod, containers(pod)), 0)); peak > sum(pieces) || p.kubelet.TopologyManagerScope == "pod" {
		pieces = []int{max(peak, sum(pieces))}
	}
	free := slices.Clone(p.free)
	for _, cpus := range pieces {
		if node := slices.IndexFunc(free, func(n int) bool { return n >= cpus }); node >= 0 {
			free[node] -= cpus
			continue
		}
		// The restricted policy lets a container span NUMA nodes only if none could ever hold it.
		if cpus > sum(free) || p.kubelet.aligns() && (cpus <= p.widest || p.kubelet.TopologyManagerPolicy != "restricted") {
			return false
		}
		for node := range free {
			taken := min(cpus, free[node])
			free[node], cpus = free[node]-taken, cpus-taken
		}
	}
	p.free = free
	return true
}
