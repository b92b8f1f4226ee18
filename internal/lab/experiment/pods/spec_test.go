package pods

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"headroom/internal/lab/experiment/study"
)

func TestOnlyAPinnedPodIsGuaranteed(t *testing.T) {
	for limit, want := range map[study.Limit]string{
		study.Pinned: "4 to 4, 2Gi to 2Gi", study.Quota: "4 to 4, 2047Mi to 2Gi", study.Burst: "4 to 8, 2047Mi to 2Gi", study.None: "4 to 0, 2047Mi to 2Gi",
	} {
		r := resources(study.Setting{CPUs: 2, Memory: 1 << 30, Limit: limit}, 2)
		if got := fmt.Sprintf("%s to %s, %s to %s", r.Requests.Cpu(), r.Limits.Cpu(), r.Requests.Memory(), r.Limits.Memory()); got != want {
			t.Errorf("%s: %s, want %s", limit, got, want)
		}
	}
}

func TestLoadGoesToTheSecondNetwork(t *testing.T) {
	for status, want := range map[string]string{
		"": "10.0.0.5",
		`[{"name": "cbr0", "ips": ["10.0.0.5"], "default": true}, {"name": "default/vf", "ips": ["192.0.2.7"]}]`: "192.0.2.7",
	} {
		pod := corev1.Pod{Status: corev1.PodStatus{PodIP: "10.0.0.5"}}
		if pod.Annotations = map[string]string{"k8s.v1.cni.cncf.io/network-status": status}; address(&pod) != want {
			t.Errorf("got %s, want %s", address(&pod), want)
		}
	}
}
