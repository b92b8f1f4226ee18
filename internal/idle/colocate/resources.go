package colocate

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"headroom/api/v1alpha1"
)

// Koordinator's spellings.
const (
	KoordinatorCPU    corev1.ResourceName = "kubernetes.io/batch-cpu"
	KoordinatorMemory corev1.ResourceName = "kubernetes.io/batch-memory"
	koordinatorClass                      = "koordinator.sh/qosClass"
	// KoordinatorGroup is an API group that a cluster has only where Koordinator is installed.
	KoordinatorGroup = "slo.koordinator.sh"
)

// Demand is what a pod asks for of batch resources, under Headroom's names and under Koordinator's.
type Demand struct {
	Own, Koordinator Amounts
	// MemoryLimit is what the pod is held to, or 0.
	MemoryLimit int64
}

// CPU is the thousandths of a CPU under both names.
func (d Demand) CPU() int64 { return d.Own.CPU + d.Koordinator.CPU }

// DemandOf also reports whether the pod is best-effort. Koordinator's spellings count only if they are served.
func DemandOf(pod *corev1.Pod, koordinator bool) (d Demand, bestEffort bool) {
	var all resource.PodResourcesOptions
	requests, limits := resource.PodRequests(pod, all), resource.PodLimits(pod, all)
	asked := func(name corev1.ResourceName) int64 { return requests.Name(name, "").Value() }
	d.Own = Amounts{asked(v1alpha1.BatchCPU), asked(v1alpha1.BatchMemory)}
	if d.MemoryLimit = d.Own.Memory; koordinator {
		d.Koordinator = Amounts{asked(KoordinatorCPU), asked(KoordinatorMemory)}
		// Under these names only a limit is one, and it may exceed the request.
		unlimited := func(c corev1.Container) bool {
			return c.Resources.Limits.Name(KoordinatorMemory, "").IsZero() && c.Resources.Limits.Memory().IsZero()
		}
		if !slices.ContainsFunc(pod.Spec.Containers, unlimited) {
			d.MemoryLimit += limits.Name(KoordinatorMemory, "").Value()
		}
	}
	if d.MemoryLimit > 0 { // a sidecar that was put in may have ordinary memory
		d.MemoryLimit += max(requests.Memory().Value(), limits.Memory().Value())
	}
	return d, d != Demand{}
}

// Labelled reports whether a pod is best-effort in Koordinator's terms. With no batch resources it can land on any
// node, so it counts only on those that offer some; elsewhere it would be evicted, and come back, without end.
func Labelled(pod *corev1.Pod) bool { return pod.Labels[koordinatorClass] == "BE" }

// Unsettled is the memory that a pod has asked for, while it is too young for its use to have been measured.
func Unsettled(pod *corev1.Pod, now time.Time) int64 {
	if pod.Status.Phase != corev1.PodPending && pod.Status.StartTime != nil && now.Sub(pod.Status.StartTime.Time) > time.Minute {
		return 0
	}
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{})
	return requests.Memory().Value()
}

// NodeResources spells an offer as a node's resources. Both sets of names draw on the one offer, so each has less what the other has given out.
func NodeResources(offer Amounts, pods []Demand, koordinator bool) map[string]v1alpha1.Amount {
	own, other := offer, offer
	for _, d := range pods {
		own.CPU, own.Memory = own.CPU-d.Koordinator.CPU, own.Memory-d.Koordinator.Memory
		other.CPU, other.Memory = other.CPU-d.Own.CPU, other.Memory-d.Own.Memory
	}
	names := map[string]v1alpha1.Amount{}
	set := func(name corev1.ResourceName, amount int64) { names[string(name)] = v1alpha1.Amount(max(0, amount)) }
	set(v1alpha1.BatchCPU, own.CPU)
	set(v1alpha1.BatchMemory, own.Memory)
	if koordinator {
		set(KoordinatorCPU, other.CPU)
		set(KoordinatorMemory, other.Memory)
	}
	return names
}

// An agent reports at least every Heartbeat, and its offer is withdrawn once it has not for StaleAfter.
const (
	Heartbeat  = 10 * time.Second
	StaleAfter = 45 * time.Second
)

// Published is what a node's status should hold, given its agent's report and how long that has stood still.
// A kubelet admits any pod that asks for a name it does not have, so the names stay, at zero, while there are pods.
func Published(report v1alpha1.ColocationNodeStatus, age time.Duration) map[string]v1alpha1.Amount {
	published := map[string]v1alpha1.Amount{}
	for _, name := range []corev1.ResourceName{v1alpha1.BatchCPU, v1alpha1.BatchMemory, KoordinatorCPU, KoordinatorMemory} {
		switch amount, offered := report.Offer[string(name)]; {
		case !offered:
		case report.State == v1alpha1.NodeActive && age < StaleAfter:
			published[string(name)] = amount
		case report.State == v1alpha1.NodeActive, report.State == v1alpha1.NodeDraining, report.State == v1alpha1.NodeFailed:
			published[string(name)] = 0
		}
	}
	return published
}

// FieldManager owns the published resources. The API server removes those that it no longer applies, and no one else's.
const FieldManager = "headroom-colocation"

// NodePatch is the server-side apply that publishes resources in a node's status.
func NodePatch(node string, resources map[string]v1alpha1.Amount) []byte {
	patch := map[string]any{"apiVersion": "v1", "kind": "Node", "metadata": map[string]string{"name": node}}
	list := map[string]string{}
	for name, amount := range resources {
		list[name] = strconv.FormatInt(int64(amount), 10)
	}
	if len(list) > 0 {
		patch["status"] = map[string]any{"capacity": list, "allocatable": list}
	}
	data, _ := json.Marshal(patch) // plain data
	return data
}
