package workload

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"headroom/api/v1alpha1"
	"headroom/internal/video/codec"
)

// usualDevices are the resources of NVIDIA's and Intel's device plugins.
var usualDevices = map[string]string{codec.NVENC: "nvidia.com/gpu", codec.QSV: "gpu.intel.com/i915", codec.VAAPI: "gpu.intel.com/i915"}

// Workers is a spec's, with the device that its recipe needs, if any.
func Workers(spec v1alpha1.TranscodeSpec) v1alpha1.Workers {
	w, hardware := spec.Workers, strings.ToLower(string(spec.Recipe.Video.Hardware))
	if w.Device = cmp.Or(w.Device, usualDevices[hardware]); hardware == "" {
		w.Device = ""
	}
	return w
}

// addDevice serves every stage that reads the video: planning proves the encoder, and joining encodes what is missing.
func addDevice(container *corev1.Container, spec v1alpha1.TranscodeSpec) {
	device := Workers(spec).Device
	if device == "" {
		return
	}
	for _, list := range []*corev1.ResourceList{&container.Resources.Requests, &container.Resources.Limits} {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[corev1.ResourceName(device)] = resource.MustParse("1")
	}
	if strings.HasPrefix(device, "nvidia.com/") {
		// NVIDIA's runtime mounts the encoder's library only for those that ask for video.
		container.Env = append(container.Env, corev1.EnvVar{Name: "NVIDIA_DRIVER_CAPABILITIES", Value: "compute,utility,video"})
	}
}

func offered(node *corev1.Node, device string) int64 {
	return node.Status.Allocatable.Name(corev1.ResourceName(device), resource.DecimalSI).Value()
}

// devices counts those that the workers' pods could get.
func devices(w v1alpha1.Workers, nodes []corev1.Node) (count int64) {
	for i := range nodes {
		if suits(&nodes[i], w) {
			count += offered(&nodes[i], w.Device)
		}
	}
	return count
}
