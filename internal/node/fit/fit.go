// Package fit says how many of a pod each node holds, and why no more.
//
// A pod passes three gates. The API server fills in its defaults (admit.go). The scheduler filters the
// nodes and sums requests (count.go, peers.go). Then the kubelet may still turn it away, for want of
// whole cores (cores.go). The package is pure: input reads its objects from files, and live from a cluster.
package fit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Cluster is all that bears on a count.
type Cluster struct {
	Nodes []Node
	// Pods are those that have a node. Workloads are whatever else makes pods, but for DaemonSets.
	Pods           []corev1.Pod
	Workloads      []Workload
	DaemonSets     []appsv1.DaemonSet
	RuntimeClasses []nodev1.RuntimeClass
	LimitRanges    []corev1.LimitRange
	Namespaces     []corev1.Namespace
	// Kubelet, if set, stands for the settings of every node.
	Kubelet *Kubelet
}

// Workload is a pod, and the way to tell its running copies.
type Workload struct {
	Kind string
	// Pod has the workload's name and namespace, and its template's labels.
	Pod      corev1.Pod
	Selector *metav1.LabelSelector
}

// NewWorkload takes a template's labels for the selector where there is none, as in a Job's manifest.
func NewWorkload(kind string, meta metav1.ObjectMeta, template corev1.PodTemplateSpec, selector *metav1.LabelSelector) Workload {
	if selector == nil && len(template.Labels) > 0 && kind != "Pod" {
		selector = &metav1.LabelSelector{MatchLabels: template.Labels}
	}
	own := metav1.ObjectMeta{Name: cmp.Or(meta.Name, meta.GenerateName), Namespace: meta.Namespace, Labels: template.Labels}
	return Workload{kind, corev1.Pod{ObjectMeta: own, Spec: template.Spec}, selector}
}

func (w Workload) String() string {
	if w.Kind == "" {
		return "the pod"
	}
	return strings.ToLower(w.Kind) + "/" + w.Pod.Name
}

// Owns reports whether a running pod is one of the workload's.
func (w Workload) Owns(pod *corev1.Pod) bool {
	if pod.Namespace != w.Pod.Namespace {
		return false
	} else if w.Kind == "Pod" {
		return pod.Name == w.Pod.Name
	}
	return daemonSetOf(pod) == "" && selects(w.Selector, pod.Labels)
}

// selects is false for a missing selector, and for one that the API server would refuse.
func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}

func daemonSetOf(pod *corev1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaemonSet" {
		return owner.Name
	}
	return ""
}

// Kinds gives the kind for each word that kubectl takes for it.
var Kinds = map[string]string{
	"pod": "Pod", "po": "Pod", "deployment": "Deployment", "deploy": "Deployment", "statefulset": "StatefulSet", "sts": "StatefulSet",
	"replicaset": "ReplicaSet", "rs": "ReplicaSet", "job": "Job", "cronjob": "CronJob", "cj": "CronJob",
}

// ParseName reads KIND/NAME, or a name alone.
func ParseName(text string) (kind, name string, err error) {
	word, name, both := strings.Cut(text, "/")
	if !both {
		return "", text, nil
	}
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	if kind = cmp.Or(Kinds[word], Kinds[strings.TrimSuffix(word, "s")]); kind == "" || name == "" {
		return "", "", fmt.Errorf("--pod %s: give KIND/NAME, where KIND is pod, deployment, statefulset, replicaset, job or cronjob", text)
	}
	return kind, name, nil
}

// Find lists the workloads of a kind and a name, either of which may be empty. A running pod has to be named.
func (c Cluster) Find(kind, name string) []Workload {
	found := slices.Clone(c.Workloads)
	for _, pod := range c.Pods {
		if pod.Name == name {
			found = append(found, CopyOf(pod))
		}
	}
	return slices.DeleteFunc(found, func(w Workload) bool { return cmp.Or(kind, w.Kind) != w.Kind || cmp.Or(name, w.Pod.Name) != w.Pod.Name })
}

// CopyOf is the workload of pods like one, on any node.
func CopyOf(pod corev1.Pod) Workload {
	pod.Spec.NodeName = ""
	return NewWorkload("Pod", pod.ObjectMeta, corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, nil)
}

// Under is c as it would be once another's objects were applied to it.
func (c Cluster) Under(top Cluster) Cluster {
	// The pods of a DaemonSet that changes are worked out from its new template.
	c.Pods = slices.DeleteFunc(slices.Clone(c.Pods), func(pod corev1.Pod) bool {
		return slices.ContainsFunc(top.DaemonSets, func(d appsv1.DaemonSet) bool { return d.Namespace == pod.Namespace && d.Name == daemonSetOf(&pod) })
	})
	return Cluster{
		Nodes: overlay(c.Nodes, top.Nodes), Pods: overlay(c.Pods, top.Pods), Workloads: top.Workloads, DaemonSets: overlay(c.DaemonSets, top.DaemonSets),
		RuntimeClasses: overlay(c.RuntimeClasses, top.RuntimeClasses), LimitRanges: overlay(c.LimitRanges, top.LimitRanges),
		Namespaces: overlay(c.Namespaces, top.Namespaces), Kubelet: cmp.Or(top.Kubelet, c.Kubelet),
	}
}

// overlay keeps the last object of each name.
func overlay[T any, P interface {
	*T
	metav1.Object
}](below, above []T) []T {
	var all []T
	at := map[[2]string]int{}
	for _, object := range slices.Concat(below, above) {
		key := [2]string{P(&object).GetNamespace(), P(&object).GetName()}
		if i, seen := at[key]; seen {
			all[i] = object
		} else {
			at[key], all = len(all), append(all, object)
		}
	}
	return all
}

// Empty is c without the pods that come and go. Those of DaemonSets stay, and static ones.
func (c Cluster) Empty() Cluster {
	c.Pods = slices.DeleteFunc(slices.Clone(c.Pods), func(pod corev1.Pod) bool {
		return daemonSetOf(&pod) == "" && pod.Annotations[corev1.MirrorPodAnnotationKey] == ""
	})
	return c
}
