package workload

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/stage"
)

const (
	// usualCPUs fits one cache group, and so one NUMA node, of current servers, and is whole cores
	// with one, two or four threads each.
	usualCPUs = 4
	// daemonMillis is what a node's other pods are taken to have asked for.
	daemonMillis = 500
	// queuedPods is the default in a queue. Kueue admits a Job whole or not at all, and its quota is not known here.
	queuedPods = 2
	// ownMemory is for the worker itself, and for audio.
	ownMemory = 256 << 20
)

// Size settles how many pods of how many CPUs to plan for. It counts what the nodes could hold, not what
// is free now: the scheduler starts the pods that fit, and those take over the chunks of the rest.
func Size(w v1alpha1.Workers, s Settings, nodes []corev1.Node) v1alpha1.WorkersStatus {
	if lenders := slices.DeleteFunc(slices.Clone(nodes), func(n corev1.Node) bool { return !lends(n) }); w.Shape == v1alpha1.BestEffort && len(lenders) > 0 {
		nodes = lenders
	}
	var room []int64
	for i := range nodes {
		if suits(&nodes[i], w) {
			room = append(room, nodes[i].Status.Allocatable.Cpu().MilliValue()-daemonMillis)
		}
	}
	cpu := cmp.Or(w.CPU, s.CPU)
	if cpu == nil {
		cpus := int64(usualCPUs)
		slices.Sort(room)
		for len(room) > 0 && cpus > 1 && cpus*1000 > room[len(room)/2] {
			cpus /= 2
		}
		cpu = resource.NewQuantity(cpus, resource.DecimalSI)
	}
	if w.Shape == v1alpha1.BestEffort && w.CPU == nil {
		cpu = batchCPU(cpu, w, nodes)
	}
	var fit int64
	for _, millis := range room {
		if w.Shape == v1alpha1.Unlimited {
			fit++ // one pod fills a node
		} else {
			fit += max(0, millis) / cpu.MilliValue()
		}
	}
	if w.Device != "" {
		fit = min(fit, devices(w, nodes))
	}
	if w.QueueName != "" {
		fit = min(fit, queuedPods)
	}
	return v1alpha1.WorkersStatus{CPU: cpu, Memory: w.Memory, Pods: int32(min(cmp.Or(int64(w.Pods), fit, 1), int64(s.MaxPods)))}
}

func suits(node *corev1.Node, w v1alpha1.Workers) bool {
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!slices.ContainsFunc(w.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(&taint) })
	}
	return !node.Spec.Unschedulable && (w.Device == "" || offered(node, w.Device) > 0) && !slices.ContainsFunc(node.Spec.Taints, repels) &&
		labels.SelectorFromSet(w.NodeSelector).Matches(labels.Set(node.Labels))
}

// Fit narrows a size to a plan: no more pods than the chunks keep busy, and the memory for as many encoders as fill a pod.
func Fit(size v1alpha1.WorkersStatus, w v1alpha1.Workers, plan stage.Report) v1alpha1.WorkersStatus {
	const step = 64 << 20
	encoders := max(1, cpus(w.Shape, *size.CPU)/max(1, plan.Threads))
	need := ownMemory + int64(encoders)*plan.WorkerMemory
	size.Memory = cmp.Or(w.Memory, resource.NewQuantity((need+step-1)/step*step, resource.BinarySI))
	size.Pods = int32(max(1, min(int(size.Pods), (plan.Chunks+encoders-1)/encoders)))
	return size
}

// cpus is how many a pod can count on keeping busy.
func cpus(shape v1alpha1.Shape, request resource.Quantity) int {
	if shape == v1alpha1.Burst {
		request = times(request, 2)
	}
	return int(request.Value()) // rounded up
}

func times(q resource.Quantity, factor int64) resource.Quantity {
	q = q.DeepCopy()
	q.Mul(factor)
	return q
}

// encodeResources gives a shape its requests and limits. The worker reads them back from its cgroup,
// and runs as many threads as they allow.
func encodeResources(shape v1alpha1.Shape, size v1alpha1.WorkersStatus) corev1.ResourceRequirements {
	cpu, memory := *size.CPU, *size.Memory
	r := corev1.ResourceRequirements{Requests: amounts(cpu, memory), Limits: amounts(cpu, memory)}
	switch shape {
	case v1alpha1.Quota:
		// With equal memory the pod would be Guaranteed, and a static CPU manager would pin it.
		r.Limits = amounts(cpu, *resource.NewQuantity(memory.Value()+1<<20, resource.BinarySI))
	case v1alpha1.Burst:
		r.Limits = amounts(times(cpu, 2), memory)
	case v1alpha1.Unlimited:
		r.Limits = nil
	}
	return r
}

// lightResources are those of the stages that do not encode. They ask for little, so that they fit
// beside the encoders, and have limits, since a ResourceQuota may insist.
func lightResources(size v1alpha1.WorkersStatus) corev1.ResourceRequirements {
	atLeast := func(floor string, q *resource.Quantity) resource.Quantity {
		if least := resource.MustParse(floor); q == nil || q.Cmp(least) < 0 {
			return least
		}
		return *q
	}
	return corev1.ResourceRequirements{
		Requests: amounts(resource.MustParse("100m"), resource.MustParse("256Mi")),
		Limits:   amounts(atLeast("2", size.CPU), atLeast("2Gi", size.Memory)),
	}
}

func amounts(cpu, memory resource.Quantity) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory}
}
