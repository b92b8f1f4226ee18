package fit

import (
	"errors"
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// memoryMargin is the percentage added to the measured peak: a pod above its request is the first to be evicted.
const memoryMargin = 10

// steps are what a proposed request is a multiple of.
var steps = Amounts{CPU: 10, Memory: 1 << 20}

// Proposal is the requests that put a wanted number of pods on each node of one size.
type Proposal struct {
	Nodes []string `json:"nodes"`
	// Requests are the whole pod's. ContainerRequests bring that about in Container, or in the pod's own resources if that is empty.
	Requests          Amounts `json:"requests,omitempty"`
	Container         string  `json:"container,omitempty"`
	ContainerRequests Amounts `json:"container_requests,omitempty"`
	// SetBy is the resource that sets the count. The other is requested as it was measured.
	SetBy corev1.ResourceName `json:"set_by,omitempty"`
	// Least and Most are the counts on those nodes with these requests.
	Least int `json:"least"`
	Most  int `json:"most"`
	// Problem says why the number cannot be had on every node, if so.
	Problem string `json:"problem,omitempty"`
}

// Propose finds requests for n pods a node, for each size of node that takes the pod. One resource sets
// the count, and the other says truthfully what a pod uses: its mean CPU, or its peak memory.
func (c Cluster) Propose(w Workload, n int, use Amounts) ([]Proposal, error) {
	now, err := c.Count(w)
	if err != nil {
		return nil, err
	}
	// Like machines differ by a few pages of memory.
	size := func(c Count) [2]int64 { return [2]int64{c.Room(CPU).Capacity, (c.Room(Memory).Capacity + 1<<29) >> 30} }
	var proposals []Proposal
	for rest := slices.DeleteFunc(now.Nodes, func(c Count) bool { return c.excluded }); len(rest) > 0; {
		own := size(rest[0])
		group := slices.DeleteFunc(slices.Clone(rest), func(c Count) bool { return size(c) != own })
		rest = slices.DeleteFunc(rest, func(c Count) bool { return size(c) == own })
		proposal, err := c.propose(w, group, int64(n), use)
		if err != nil {
			return nil, err
		}
		proposals = append(proposals, proposal)
	}
	if len(proposals) == 0 {
		return nil, errors.New("no node takes the pod, whatever it requests; leave out --pods-per-node to see why")
	}
	return proposals, nil
}

func roundUp(n, step int64) int64 { return (n + step - 1) / step * step }

func (c Cluster) propose(w Workload, nodes []Count, n int64, use Amounts) (Proposal, error) {
	pod, err := c.admit(w.Pod)
	if err != nil {
		return Proposal{}, err
	}
	p := Proposal{Least: math.MaxInt}
	for _, node := range nodes {
		p.Nodes = append(p.Nodes, node.Name)
	}
	need := Amounts{CPU: use[CPU], Memory: use[Memory] * (100 + memoryMargin) / 100}
	own, raised, fullest := Amounts{}, Amounts{}, -1.0
	for _, name := range []corev1.ResourceName{CPU, Memory} {
		// The requests of sidecars and the overhead stay as they are, and the main container gets the rest.
		beside, step := beside(w, pod, name), steps[name]
		if name == CPU {
			step = cpuStep(w, pod, nodes[0].node)
		}
		own[name] = max(step, roundUp(need[name]-beside, step))
		byRoom := func(a, b Count) int { return int(a.Room(name).Free - b.Room(name).Free) }
		tight, roomy := slices.MinFunc(nodes, byRoom), slices.MaxFunc(nodes, byRoom)
		free, total := max(0, tight.Room(name).Free), own[name]+beside
		if total > free/n {
			return Proposal{Nodes: p.Nodes, Problem: fmt.Sprintf("a pod needs %s of %s, and %s has %s free: enough for %d",
				Text(name, total), name, tight.Name, Text(name, free), free/total)}, nil
		}
		// Above low no node takes one more, and up to high each takes enough. The middle survives a small change of DaemonSets either way.
		low, high := roomy.Room(name).Free/(n+1)-beside, (free/n-beside)/step*step
		if raised[name] = max(own[name], min(high, roundUp((low+high)/2+1, step))); float64(total)/float64(free) > fullest {
			p.SetBy, fullest = name, float64(total)/float64(free)
		}
	}
	own[p.SetBy] = raised[p.SetBy]
	if p.ContainerRequests = own; !w.podLevel(CPU) || !w.podLevel(Memory) {
		p.Container = w.Pod.Spec.Containers[w.Main()].Name
	}
	then, err := c.Count(w.Requesting(own))
	if err != nil {
		return Proposal{Nodes: p.Nodes, Problem: err.Error()}, nil //nolint:nilerr // the fault is the proposal's, not the input's
	}
	p.Requests = Amounts{CPU: then.Requests[CPU], Memory: then.Requests[Memory]}
	for _, node := range then.Nodes {
		if _, among := slices.BinarySearch(p.Nodes, node.Name); !among {
			continue
		}
		if node.Fits < min(int(n), p.Least) {
			p.Problem = fmt.Sprintf("%s still holds only %d: %s", node.Name, node.Fits, obstacle(node))
		}
		p.Least, p.Most = min(p.Least, node.Fits), max(p.Most, node.Fits)
	}
	return p, nil
}

func obstacle(node Count) string {
	switch name := corev1.ResourceName(node.Binds[0]); {
	case node.Reason != "":
		return node.Reason
	case name == CPU || name == Memory:
		return fmt.Sprintf("an init container requests more %s than the running pod; lower that", name)
	default:
		return fmt.Sprintf("it has room for no more %s", name)
	}
}

// beside is what a running pod requests apart from the place that Requesting changes.
func beside(w Workload, pod *corev1.Pod, name corev1.ResourceName) int64 {
	total := Amount(name, pod.Spec.Overhead[name])
	for _, c := range longRunning(pod) {
		if !w.podLevel(name) && c != &pod.Spec.Containers[w.Main()] {
			total += Amount(name, c.Resources.Requests[name])
		}
	}
	return total
}

// cpuStep keeps a pinned container pinned.
func cpuStep(w Workload, pod *corev1.Pod, node *Node) int64 {
	if !node.Kubelet.Static() || len(exclusiveCPUs(pod, []*corev1.Container{&pod.Spec.Containers[w.Main()]})) == 0 {
		return steps[CPU]
	} else if m, _ := node.layout(); node.Kubelet.WholeCores() {
		return 1000 * int64(threadsPerCore(m))
	}
	return 1000
}
