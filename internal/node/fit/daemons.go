package fit

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// daemons makes a pod of each DaemonSet, with the tolerations that its controller adds.
func (c Cluster) daemons() (pods []*corev1.Pod, _ error) {
	for i := range c.DaemonSets {
		set := &c.DaemonSets[i]
		pod, err := c.admit(NewWorkload("DaemonSet", set.ObjectMeta, set.Spec.Template, nil).Pod)
		if err != nil && set.UID != "" {
			continue // the cluster has it, and makes no pods of it either
		} else if err != nil {
			return nil, fmt.Errorf("daemonset/%s: %w", set.Name, err)
		}
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
		keys := []string{corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable}
		if pod.Spec.HostNetwork {
			keys = append(keys, corev1.TaintNodeNetworkUnavailable)
		}
		for _, key := range keys {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
		}
		pods = append(pods, pod)
	}
	return pods, nil
}

// withDaemons adds to a node's pods those that DaemonSets have yet to put there. One that is too large for the empty node stays Pending.
func withDaemons(node *Node, pods, daemons []*corev1.Pod) []*corev1.Pod {
	_, allocatable := node.supply()
	for _, daemon := range daemons {
		there := slices.ContainsFunc(pods, func(p *corev1.Pod) bool { return p.Namespace == daemon.Namespace && daemonSetOf(p) == daemon.Name })
		if there {
			continue
		}
		wanted := requests(daemon)
		tooLarge := slices.ContainsFunc(Names(wanted), func(name corev1.ResourceName) bool { return wanted[name] > allocatable[name] })
		if rule, _ := excludedBy(node, daemon); rule == "" && !tooLarge {
			pods = append(pods, daemon)
		}
	}
	return pods
}
