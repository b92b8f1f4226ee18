package pods

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestAChartThatTheNodeCannotHoldIsNamed(t *testing.T) {
	const manifest = `{apiVersion: apps/v1, kind: %s, metadata: {name: cache},
  spec: {template: {spec: {containers: [{name: main, resources: {requests: {cpu: "%d"}}}]}}}}`
	n := new(node)
	n.Name = "small"
	n.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("2"), "memory": resource.MustParse("1Gi"), "pods": resource.MustParse("10")}
	for _, kind := range []string{"Deployment", "DaemonSet"} {
		if err := holds(n, fmt.Appendf(nil, "# a chart\n"+manifest, kind, 1)); err != nil {
			t.Errorf("a %s of one CPU: %v", kind, err)
		}
		if err := holds(n, fmt.Appendf(nil, "# a chart\n"+manifest, kind, 3)); err == nil || !strings.Contains(err.Error(), "of cpu, and small has") {
			t.Errorf("a %s of three CPUs: %v", kind, err)
		}
	}
}
