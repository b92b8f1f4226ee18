// Package colocate decides how much best-effort work may run beside a machine's services, and where.
// Each decision is a pure function of readings, and of what the last one returned.
//
// The kernel's priorities do the fast part: a service that wakes has its CPU at once. What is decided here
// is the slow part, which priorities cannot give: whole cores, a cooler node, and room in memory.
package colocate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"headroom/api/v1alpha1"
)

// Reason is why a decision came out as it did. Metrics and statuses carry it; see docs/reference/compatibility.md.
type Reason string

// What holds best-effort work back.
const (
	Nothing       Reason = "None"
	AtThreshold   Reason = "Threshold"
	RunQueueDelay Reason = "RunQueueDelay"
	Pressure      Reason = "Pressure"
	ProbeLatency  Reason = "ProbeLatency"
	Returning     Reason = "Returning"
	BusyCores     Reason = "BusyCores"
)

// Why an offer is what it is.
const (
	Measuring Reason = "Measuring"
	Steady    Reason = "Steady"
	UseRose   Reason = "UseRose"
	UseFell   Reason = "UseFell"
)

// Why a pod is evicted.
const (
	MemoryPressure  Reason = "MemoryPressure"
	OverMemoryLimit Reason = "OverMemoryLimit"
	Starved         Reason = "Starved"
	Draining        Reason = "Draining"
)

// View is what the API server says of a node.
type View struct {
	// Node is nil if there is none of the name.
	Node     *corev1.Node
	Policies []*v1alpha1.ColocationPolicy
	// Pods are those on the node that have not ended.
	Pods []*corev1.Pod
	// Report is the node's own ColocationNode, or the zero value.
	Report v1alpha1.ColocationNode
	// Koordinator says that Koordinator is installed.
	Koordinator bool
}

// Select gives the policy that a node follows, or nil.
func Select(policies []*v1alpha1.ColocationPolicy, node map[string]string) *v1alpha1.ColocationPolicy {
	matching := slices.DeleteFunc(slices.Clone(policies), func(p *v1alpha1.ColocationPolicy) bool {
		return !labels.SelectorFromSet(p.Spec.NodeSelector).Matches(labels.Set(node))
	})
	if len(matching) == 0 {
		return nil
	}
	return slices.MinFunc(matching, func(a, b *v1alpha1.ColocationPolicy) int {
		return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), cmp.Compare(a.Name, b.Name))
	})
}

// State is what a node does, given its policy, its own pause switch and the best-effort pods that it still has.
func State(policy *v1alpha1.ColocationPolicy, paused bool, pods int) v1alpha1.NodeState {
	paused = paused || policy != nil && policy.Spec.Paused
	switch {
	case policy != nil && !paused && !policy.Spec.ObserveOnly:
		return v1alpha1.NodeActive
	case pods > 0:
		return v1alpha1.NodeDraining
	case paused:
		return v1alpha1.NodePaused
	case policy != nil:
		return v1alpha1.NodeObserving
	}
	return v1alpha1.NodeOff
}

func share(percent int32) float64 { return float64(percent) / 100 }
