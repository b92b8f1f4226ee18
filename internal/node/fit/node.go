package fit

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"headroom/internal/machine/topology"
)

// Node is a Node, and what the API does not tell of it. Whatever is not known is zero.
type Node struct {
	corev1.Node
	Kubelet *Kubelet
	// Machine is its layout. Without that, ThreadsPerCore and NUMANodes stand for a regular one.
	Machine                   topology.Machine
	ThreadsPerCore, NUMANodes int
}

// Kubelet is the part of a KubeletConfiguration that bears on a count.
type Kubelet struct {
	CPUManagerPolicy        string                       `json:"cpuManagerPolicy"`
	CPUManagerPolicyOptions map[string]string            `json:"cpuManagerPolicyOptions"`
	TopologyManagerPolicy   string                       `json:"topologyManagerPolicy"`
	TopologyManagerScope    string                       `json:"topologyManagerScope"`
	ReservedSystemCPUs      string                       `json:"reservedSystemCPUs"`
	KubeReserved            map[string]resource.Quantity `json:"kubeReserved"`
	SystemReserved          map[string]resource.Quantity `json:"systemReserved"`
	EvictionHard            map[string]string            `json:"evictionHard"`
	MergeDefaultEviction    bool                         `json:"mergeDefaultEvictionSettings"`
	MaxPods                 int64                        `json:"maxPods"`
	PodsPerCore             int64                        `json:"podsPerCore"`
}

// Static reports whether the kubelet gives CPUs of their own to the pods that qualify.
func (k *Kubelet) Static() bool { return k != nil && k.CPUManagerPolicy == "static" }

// WholeCores reports whether it gives only whole cores.
func (k *Kubelet) WholeCores() bool {
	if !k.Static() {
		return false
	}
	on, _ := strconv.ParseBool(k.CPUManagerPolicyOptions["full-pcpus-only"])
	return on
}

var (
	evictionSignals = map[corev1.ResourceName]string{Memory: "memory.available", corev1.ResourceEphemeralStorage: "nodefs.available"}
	defaultEviction = map[string]string{"memory.available": "100Mi", "nodefs.available": "10%"}
)

// reserved is what the kubelet keeps from pods, of a resource's capacity.
func (k *Kubelet) reserved(name corev1.ResourceName, capacity int64) int64 {
	if named, _ := topology.ParseCPUs(k.ReservedSystemCPUs); name == CPU && !named.IsEmpty() {
		return int64(named.Size()) * 1000
	}
	sum := Amount(name, k.KubeReserved[string(name)]) + Amount(name, k.SystemReserved[string(name)])
	thresholds := k.EvictionHard
	if thresholds == nil || k.MergeDefaultEviction {
		thresholds = withDefaults(thresholds, defaultEviction)
	}
	threshold := thresholds[evictionSignals[name]]
	if text, share := strings.CutSuffix(threshold, "%"); share {
		// The kubelet reads 100% as none, and keeps a share in single precision.
		if percent, _ := strconv.ParseFloat(text, 32); percent != 100 {
			sum += int64(float64(capacity) * float64(float32(percent)/100))
		}
	} else if q, err := resource.ParseQuantity(threshold); err == nil {
		sum += q.Value()
	}
	return sum
}

// supply gives a node's capacity, and what of that is for pods. Where the node does not say, its kubelet's settings do.
func (n *Node) supply() (capacity, allocatable Amounts) {
	const defaultMaxPods = 110
	capacity, allocatable = amounts(withDefaults(n.Status.Capacity, n.Status.Allocatable)), amounts(n.Status.Allocatable)
	k := cmp.Or(n.Kubelet, &Kubelet{EvictionHard: map[string]string{}})
	if _, set := capacity[Pods]; !set {
		if capacity[Pods] = cmp.Or(k.MaxPods, defaultMaxPods); k.PodsPerCore > 0 {
			capacity[Pods] = min(capacity[Pods], k.PodsPerCore*capacity[CPU]/1000)
		}
		allocatable[Pods] = capacity[Pods]
	}
	if len(n.Status.Allocatable) > 0 {
		return capacity, allocatable
	}
	for name, amount := range capacity {
		allocatable[name] += max(0, amount-k.reserved(name, amount))
		if hugePages(name) {
			allocatable[Memory] -= amount
		}
	}
	allocatable[Pods] = capacity[Pods]
	return capacity, allocatable
}
