package fit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"headroom/internal/text/diag"
)

// Result is a workload's count on every node. Scripts rely on its JSON; see docs/reference/compatibility.md.
type Result struct {
	Pod      string  `json:"pod"`
	Requests Amounts `json:"requests"`
	Parts    []Part  `json:"parts"`
	// Fits and Scheduled are the sums over the nodes.
	Fits      int           `json:"fits"`
	Scheduled int           `json:"scheduled"`
	Nodes     []Count       `json:"nodes"`
	Notes     []diag.Notice `json:"notices"`
}

// Count is how many of the pod a node holds.
type Count struct {
	Name string `json:"name"`
	// Fits is how many can run there, the Running ones among them. Scheduled is how many the scheduler
	// sends there, which is more where the kubelet turns some away.
	Fits      int `json:"fits"`
	Scheduled int `json:"scheduled"`
	Running   int `json:"running"`
	// Binds names the resources, or the rule, that allow no more. Reason explains a rule.
	Binds     []string `json:"binds"`
	Reason    string   `json:"reason,omitempty"`
	Resources []Room   `json:"resources"`
	// DaemonSets are those that run there, or will.
	DaemonSets []DaemonPod `json:"daemonsets"`

	node     *Node
	pods     []*corev1.Pod
	excluded bool
}

// Room is the accounting of one resource on a node.
type Room struct {
	Name       corev1.ResourceName `json:"name"`
	Capacity   int64               `json:"capacity"`
	Reserved   int64               `json:"reserved"`
	DaemonSets int64               `json:"daemonsets"`
	OtherPods  int64               `json:"other_pods"`
	Free       int64               `json:"free"`
	Request    int64               `json:"request"`
	// Fits is -1 where the pod requests none.
	Fits int `json:"fits"`
}

// DaemonPod is a DaemonSet's pod.
type DaemonPod struct {
	Name     string  `json:"name"`
	Requests Amounts `json:"requests"`
}

// Room gives the accounting of the CPU, the memory, the pods, or anything that the pod requests.
func (c Count) Room(name corev1.ResourceName) Room {
	return c.Resources[slices.IndexFunc(c.Resources, func(r Room) bool { return r.Name == name })]
}

// Excluded reports whether the node takes no such pod, whatever it requests.
func (c Count) Excluded() bool { return c.excluded }

// lower holds the scheduler to at most so many, by a rule.
func (c *Count) lower(most int, rule, reason string) {
	if most < c.Scheduled {
		c.Scheduled, c.Binds, c.Reason = most, []string{rule}, reason
	}
}

// Count works out how many of a workload's pods each node holds, beside all other pods.
func (c Cluster) Count(w Workload) (Result, error) {
	pod, err := c.admit(w.Pod)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", w, err)
	}
	daemons, err := c.daemons()
	if err != nil {
		return Result{}, err
	}
	r := Result{Pod: w.String(), Requests: requests(pod), Parts: parts(pod), Nodes: []Count{}, Notes: caveats(pod)}
	placed := map[string][]*corev1.Pod{}
	for i := range c.Pods {
		if p := &c.Pods[i]; p.Status.Phase != corev1.PodSucceeded && p.Status.Phase != corev1.PodFailed {
			placed[p.Spec.NodeName] = append(placed[p.Spec.NodeName], p)
		}
	}
	for _, node := range c.Nodes {
		node.Kubelet = cmp.Or(c.Kubelet, node.Kubelet)
		others := slices.DeleteFunc(slices.Clone(placed[node.Name]), w.Owns)
		count := Count{Name: node.Name, Running: len(placed[node.Name]) - len(others), node: &node, pods: withDaemons(&node, others, daemons)}
		count.sum(r.Requests)
		count.filter(pod)
		r.Nodes = append(r.Nodes, count)
	}
	slices.SortStableFunc(r.Nodes, func(a, b Count) int { return cmp.Compare(a.Name, b.Name) })
	c.keepApart(pod, r.Nodes)
	c.keepTogether(pod, r.Nodes)
	spread(pod, r.Nodes)
	for i := range r.Nodes {
		count := &r.Nodes[i]
		if note := diag.Text(diag.Assumed, count.pin(pod)); note.Message != "" && !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
		r.Fits, r.Scheduled = r.Fits+count.Fits, r.Scheduled+count.Scheduled
	}
	return r, nil
}

// sum fills in the accounting, and the count that it allows.
func (c *Count) sum(wanted Amounts) {
	capacity, allocatable := c.node.supply()
	daemons, others := Amounts{}, Amounts{}
	c.DaemonSets = []DaemonPod{}
	for _, pod := range c.pods {
		if taken, set := requests(pod), daemonSetOf(pod); set == "" {
			others.add(taken)
		} else {
			daemons.add(taken)
			c.DaemonSets = append(c.DaemonSets, DaemonPod{set, taken})
		}
	}
	slices.SortStableFunc(c.DaemonSets, func(a, b DaemonPod) int { return cmp.Compare(a.Name, b.Name) })
	c.Scheduled = math.MaxInt
	for _, name := range Names(wanted) {
		room := Room{name, capacity[name], capacity[name] - allocatable[name], daemons[name], others[name],
			allocatable[name] - daemons[name] - others[name], wanted[name], -1}
		if room.Request > 0 {
			if room.Fits = int(max(0, room.Free) / room.Request); room.Fits < c.Scheduled {
				c.Scheduled, c.Binds = room.Fits, nil
			}
			if room.Fits == c.Scheduled {
				c.Binds = append(c.Binds, string(name))
			}
		}
		c.Resources = append(c.Resources, room)
	}
}

// Names lists the CPU, the memory, whatever else is requested, and the pods.
func Names(wanted Amounts) []corev1.ResourceName {
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(wanted)), func(name corev1.ResourceName) bool {
		return name == CPU || name == Memory || name == Pods || wanted[name] == 0
	})
	return slices.Concat([]corev1.ResourceName{CPU, Memory}, rest, []corev1.ResourceName{Pods})
}

// filter applies the rules that look at one node alone.
func (c *Count) filter(pod *corev1.Pod) {
	rule, reason := excludedBy(c.node, pod)
	if port := takenPort(pod, c.pods); rule == "" && port != 0 {
		rule, reason = "host port", fmt.Sprintf("another pod has the host port %d", port)
	}
	if rule != "" {
		c.exclude(rule, reason)
	} else if port := takenPort(pod, []*corev1.Pod{pod}); port != 0 {
		c.lower(1, "host port", fmt.Sprintf("only one pod can have the host port %d", port))
	}
}

func (c *Count) exclude(rule, reason string) {
	if !c.excluded {
		c.excluded, c.Scheduled, c.Binds, c.Reason = true, 0, []string{rule}, reason
	}
}

// excludedBy names the rule, if any, that keeps a pod from a node.
func excludedBy(node *Node, pod *corev1.Pod) (rule, reason string) {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	switch taint, repelled := untolerated(node, pod); {
	case pod.Spec.NodeName != "" && pod.Spec.NodeName != node.Name:
		return "node name", "the pod names the node " + pod.Spec.NodeName
	case node.Spec.Unschedulable && !scheduling.TolerationsTolerateTaint(pod.Spec.Tolerations, &cordon):
		return "cordon", "the node is cordoned"
	case repelled:
		return "taint", "the pod does not tolerate the taint " + taint.ToString()
	case !prefers(pod, node):
		return "node selector", "the node does not match the pod's node selector or node affinity"
	}
	return "", ""
}

func untolerated(node *Node, pod *corev1.Pod) (corev1.Taint, bool) {
	return scheduling.FindMatchingUntoleratedTaint(node.Spec.Taints, pod.Spec.Tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule })
}

func prefers(pod *corev1.Pod, node *Node) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(&node.Node) // the scheduler also reads a faulty term as no match
	return matches
}

// takenPort is a host port that the pod needs and one of the others has, or 0.
func takenPort(pod *corev1.Pod, others []*corev1.Pod) int32 {
	everywhere := func(p corev1.ContainerPort) bool { return p.HostIP == "" || p.HostIP == "0.0.0.0" }
	for _, own := range hostPorts(pod) {
		for _, other := range others {
			if slices.ContainsFunc(hostPorts(other), func(p corev1.ContainerPort) bool {
				return p.HostPort == own.HostPort && cmp.Or(p.Protocol, corev1.ProtocolTCP) == cmp.Or(own.Protocol, corev1.ProtocolTCP) &&
					(p.HostIP == own.HostIP || everywhere(p) || everywhere(own))
			}) {
				return own.HostPort
			}
		}
	}
	return 0
}

func hostPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	for _, c := range longRunning(pod) {
		ports = append(ports, c.Ports...)
	}
	return slices.DeleteFunc(ports, func(p corev1.ContainerPort) bool { return p.HostPort == 0 })
}

// caveats tell what else the pod needs, which is not counted.
func caveats(pod *corev1.Pod) (notes []diag.Notice) {
	note := func(format string, args ...any) { notes = append(notes, diag.New(diag.NotCounted, format, args...)) }
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }) {
		note("The pod mounts a claim. A volume's zone and access mode, and a node's limit on volumes, are not counted.")
	}
	if len(pod.Spec.ResourceClaims) > 0 {
		note("The pod has resource claims. Their devices are not counted.")
	}
	if name := pod.Spec.SchedulerName; name != "" && name != corev1.DefaultSchedulerName {
		note("The pod asks for the scheduler %s. These counts are the default scheduler's.", name)
	}
	if len(strictSpreads(pod)) > 1 {
		note("The pod has several spread constraints, so the order in which pods are placed can change the count.")
	}
	return notes
}
