package fit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	helpers "k8s.io/component-helpers/resource"
)

// Defaulted is a copy of a pod that requests its limits, where it does not say.
func Defaulted(template corev1.Pod) corev1.Pod {
	pod := template.DeepCopy()
	for _, container := range containers(pod) {
		r := &container.Resources
		r.Requests = withDefaults(r.Requests, r.Limits)
		for i := range container.Ports {
			if port := &container.Ports[i]; pod.Spec.HostNetwork && port.HostPort == 0 {
				port.HostPort = port.ContainerPort
			}
		}
	}
	if r := pod.Spec.Resources; r != nil && len(r.Limits) > 0 {
		summed := helpers.AggregateContainerRequests(pod, helpers.PodResourcesOptions{})
		maps.DeleteFunc(summed, func(name corev1.ResourceName, _ resource.Quantity) bool { return name != CPU && name != Memory })
		r.Requests = withDefaults(r.Requests, summed, r.Limits)
	}
	return *pod
}

// admit makes of a template the pod that the API server would store.
func (c Cluster) admit(template corev1.Pod) (*corev1.Pod, error) {
	pod := new(Defaulted(template))
	for _, container := range containers(pod) {
		if err := c.limit(pod.Namespace, container); err != nil {
			return nil, err
		}
	}
	if pod.Spec.RuntimeClassName == nil || *pod.Spec.RuntimeClassName == "" {
		return pod, nil
	}
	name := *pod.Spec.RuntimeClassName
	at := slices.IndexFunc(c.RuntimeClasses, func(r nodev1.RuntimeClass) bool { return r.Name == name })
	if at < 0 && pod.Spec.Overhead == nil {
		return nil, fmt.Errorf("the RuntimeClass %s, which sets its overhead, is not known; add that manifest", name)
	} else if at < 0 {
		return pod, nil
	}
	class := c.RuntimeClasses[at]
	if class.Overhead != nil {
		pod.Spec.Overhead = class.Overhead.PodFixed
	}
	if s := class.Scheduling; s != nil {
		pod.Spec.NodeSelector, pod.Spec.Tolerations = withDefaults(pod.Spec.NodeSelector, s.NodeSelector), append(pod.Spec.Tolerations, s.Tolerations...)
	}
	return pod, nil
}

// limit gives a container its namespace's defaults, and holds it to the bounds.
func (c Cluster) limit(namespace string, container *corev1.Container) error {
	r := &container.Resources
	for _, limits := range c.LimitRanges {
		for _, item := range limits.Spec.Limits {
			if limits.Namespace != namespace || item.Type != corev1.LimitTypeContainer {
				continue
			}
			r.Limits, r.Requests = withDefaults(r.Limits, item.Default, item.Max), withDefaults(r.Requests, item.DefaultRequest, item.Default, item.Max, item.Min)
			for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
				if most, set := item.Max[name]; set && most.Cmp(r.Limits[name]) < 0 {
					return fmt.Errorf("the LimitRange %s allows the container %s at most %s of %s; lower its limit", limits.Name, container.Name, &most, name)
				} else if least, set := item.Min[name]; set && least.Cmp(r.Requests[name]) > 0 {
					return fmt.Errorf("the LimitRange %s wants the container %s to request at least %s of %s; raise that", limits.Name, container.Name, &least, name)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Limits)) {
		if limit, request := r.Limits[name], r.Requests[name]; limit.Cmp(request) < 0 {
			return fmt.Errorf("the container %s requests %s of %s, above its limit of %s, which Kubernetes refuses; raise the limit", container.Name, &request, name, &limit)
		}
	}
	return nil
}

// withDefaults is a copy of own, with each key that it lacks from the first of the defaults that has it.
func withDefaults[M ~map[K]V, K comparable, V any](own M, defaults ...M) M {
	all := M{}
	for _, m := range slices.Backward(defaults) {
		maps.Copy(all, m)
	}
	maps.Copy(all, own)
	return all
}

// containers lists the init containers, and then the others.
func containers(pod *corev1.Pod) []*corev1.Container {
	var all []*corev1.Container
	for _, list := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

// longRunning lists the sidecars, and then the ordinary containers.
func longRunning(pod *corev1.Pod) []*corev1.Container {
	all := containers(pod)
	inits := len(pod.Spec.InitContainers)
	return append(slices.DeleteFunc(slices.Clone(all[:inits]), func(c *corev1.Container) bool {
		return c.RestartPolicy == nil || *c.RestartPolicy != corev1.ContainerRestartPolicyAlways
	}), all[inits:]...)
}

// Part is one term of a pod's requests.
type Part struct {
	// Role is container, sidecar, init, pod or overhead.
	Role     string  `json:"role"`
	Name     string  `json:"name"`
	Requests Amounts `json:"requests"`
}

func parts(pod *corev1.Pod) (all []Part) {
	for i, c := range containers(pod) {
		role := "container"
		if i < len(pod.Spec.InitContainers) {
			if role = "init"; slices.Contains(longRunning(pod), c) {
				role = "sidecar"
			}
		}
		all = append(all, Part{role, c.Name, amounts(c.Resources.Requests)})
	}
	if helpers.IsPodLevelRequestsSet(pod) {
		all = append(all, Part{"pod", "", amounts(pod.Spec.Resources.Requests)})
	}
	if len(pod.Spec.Overhead) > 0 {
		all = append(all, Part{"overhead", "", amounts(pod.Spec.Overhead)})
	}
	return all
}

// Main is the container that does the work: the one that requests the most CPU, and then the most memory.
func (w Workload) Main() int {
	size := func(c corev1.Container) []int64 {
		a := amounts(withDefaults(c.Resources.Requests, c.Resources.Limits))
		return []int64{a[CPU], a[Memory]}
	}
	main := 0
	for i, c := range w.Pod.Spec.Containers {
		if slices.Compare(size(c), size(w.Pod.Spec.Containers[main])) > 0 {
			main = i
		}
	}
	return main
}

// Plain is a Guaranteed pod of one container.
func Plain(namespace string, a Amounts) Workload {
	var w Workload
	w.Pod.Namespace = namespace
	w.Pod.Spec.Containers = []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: a.List(), Limits: a.List()}}}
	return w
}

// Requesting is w with other requests in its main container, or in the pod where that has its own.
// A limit moves along if it was equal to the request, or would be below it.
func (w Workload) Requesting(a Amounts) Workload {
	w.Pod = *w.Pod.DeepCopy()
	main := &w.Pod.Spec.Containers[w.Main()].Resources
	for name, amount := range a {
		r := main
		if w.podLevel(name) {
			r = w.Pod.Spec.Resources
		}
		r.Requests = withDefaults(r.Requests, r.Limits)
		if limit, set := r.Limits[name]; set && (limit.Cmp(r.Requests[name]) == 0 || Amount(name, limit) < amount) {
			r.Limits[name] = Quantity(name, amount)
		}
		r.Requests[name] = Quantity(name, amount)
	}
	return w
}

func (w Workload) podLevel(name corev1.ResourceName) bool {
	r := w.Pod.Spec.Resources
	if r == nil {
		return false
	}
	_, set := withDefaults(r.Requests, r.Limits)[name]
	return set
}
