package pods

import (
	"encoding/json"
	"math"
	"path"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"headroom/api/v1alpha1"
	"headroom/internal/lab/experiment/study"
)

const scratch, volumes = "/scratch", "/volumes"

// pod runs a session.
func (c *Cluster) pod(node, image string, resources corev1.ResourceRequirements) *corev1.Pod {
	pod := c.fleet.Pod(node, image, resources, "headroom", "experiment", "session", scratch)
	container := &pod.Spec.Containers[0]
	container.Stdin, container.StdinOnce, container.WorkingDir = true, true, scratch
	container.VolumeMounts = []corev1.VolumeMount{{Name: "scratch", MountPath: scratch}}
	pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	for _, name := range c.study.Cluster.ImagePullSecrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return pod
}

func resources(s study.Setting, workers int) corev1.ResourceRequirements {
	r := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	cpus := func(list corev1.ResourceList, each float64) {
		if each > 0 {
			list[corev1.ResourceCPU] = *resource.NewMilliQuantity(int64(math.Round(1000*each))*int64(workers), resource.DecimalSI)
		}
	}
	ceiling, memory, short := s.Ceiling(), s.PodMemory()*int64(workers), int64(1<<20)
	// Only a pinned pod may be Guaranteed, or a static CPU manager would pin the others too.
	if s.Limit == study.Pinned {
		ceiling, short = s.CPUs, 0
	}
	cpus(r.Requests, s.CPUs)
	cpus(r.Limits, ceiling)
	if memory > 0 {
		r.Requests[corev1.ResourceMemory], r.Limits[corev1.ResourceMemory] = *resource.NewQuantity(memory-short, resource.BinarySI), *resource.NewQuantity(memory, resource.BinarySI)
	}
	return r
}

func mountClaims(pod *corev1.Pod, sources []string) {
	container := &pod.Spec.Containers[0]
	for _, source := range sources {
		claim, _, onVolume := v1alpha1.URL(source).Volume()
		mount := corev1.VolumeMount{Name: "claim-" + strconv.Itoa(len(pod.Spec.Volumes)), MountPath: path.Join(volumes, claim), ReadOnly: true}
		if onVolume && !slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == mount.MountPath }) {
			container.VolumeMounts = append(container.VolumeMounts, mount)
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim, ReadOnly: true},
			}})
		}
	}
}

// address is that of a pod's second network, such as a virtual function's, if Multus gave it one.
func address(pod *corev1.Pod) string {
	var networks []struct {
		IPs     []string
		Default bool
	}
	_ = json.Unmarshal([]byte(pod.Annotations["k8s.v1.cni.cncf.io/network-status"]), &networks) // most pods have none
	for _, network := range networks {
		if !network.Default && len(network.IPs) > 0 {
			return network.IPs[0]
		}
	}
	return pod.Status.PodIP
}
