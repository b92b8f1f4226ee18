//go:build linux

package agent

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/cpuset"
	"sigs.k8s.io/yaml"

	"headroom/api/v1alpha1"
	"headroom/internal/idle/colocate"
	"headroom/internal/idle/resctrl"
	"headroom/internal/machine/cgroup"
	"headroom/test/testenv"
)

type schema struct {
	Default    any
	Properties map[string]schema
}

// filled is what an API server stores for a field that is left out.
func (s schema) filled() any {
	if object, is := s.Default.(map[string]any); is {
		for name, field := range s.Properties {
			object[name] = field.filled()
		}
	}
	return s.Default
}

func TestTheDefaultsAreThoseOfTheDefinition(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(testenv.Root(), "charts/headroom/crds/headroom.dev_colocationpolicies.yaml"))
	var definition struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema schema }
			}
		}
	}
	if err != nil || yaml.Unmarshal(data, &definition) != nil {
		t.Fatal("cannot read the definition", err)
	}
	data, _ = json.Marshal(definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].filled())
	var spec v1alpha1.ColocationPolicySpec
	if err := json.Unmarshal(data, &spec); err != nil || !reflect.DeepEqual(spec, defaults) {
		t.Errorf("the definition has %s, and the agent %+v (%v)", data, defaults, err)
	}
	if cpu := spec.CPU; cpu.Mode != v1alpha1.Feedback || cpu.AllowQuota || cpu.Budget.RunQueueDelayMicros == 0 {
		t.Errorf("a policy that says nothing gets %+v", cpu)
	}
}

// heldPods are the cgroups of a pod that an earlier agent has left at the least quota, and what should become of them.
var heldPods = map[string]struct{ before, after map[string]string }{
	"v1": {
		map[string]string{"cpu/$/cpu.cfs_quota_us": "2000", "cpu/$/cpu.idle": "0"},
		map[string]string{"cpu/$/cpu.cfs_quota_us": "-1", "cpu/$/cpu.idle": "1"},
	},
	"v1 without cpu.idle": {
		map[string]string{"cpu/$/cpu.cfs_quota_us": "2000", "cpu/$/cpu.shares": "1024"},
		map[string]string{"cpu/$/cpu.cfs_quota_us": "-1", "cpu/$/cpu.shares": "2"},
	},
	"v2": {
		map[string]string{"cgroup.controllers": "cpu", "$/cpu.max": "2000 100000", "$/cpu.idle": "0", "$/cpuset.cpus": ""},
		map[string]string{"$/cpu.max": "max 100000", "$/cpu.idle": "1", "$/cpuset.cpus": "0"},
	},
	"v2 without cpu.idle": {
		map[string]string{"cgroup.controllers": "cpu", "$/cpu.max": "2000 100000", "$/cpu.weight": "100"},
		map[string]string{"$/cpu.max": "max 100000", "$/cpu.weight": "1"},
	},
}

func TestAQuotaIsLiftedAndNoneIsLeft(t *testing.T) {
	for name, files := range heldPods {
		for _, c := range []struct {
			policy string
			change func(*v1alpha1.CPUPolicy)
			reason colocate.Reason
		}{
			{"the default", func(*v1alpha1.CPUPolicy) {}, colocate.Returning},
			{"a threshold", func(p *v1alpha1.CPUPolicy) { p.Mode = v1alpha1.Threshold }, colocate.AtThreshold},
			{"nothing to watch", func(p *v1alpha1.CPUPolicy) { p.Budget = v1alpha1.Budget{PressurePercent: 5} }, colocate.AtThreshold},
		} {
			t.Run(name+", "+c.policy, func(t *testing.T) {
				mount := t.TempDir()
				path := func(file string) string {
					return filepath.Join(mount, strings.Replace(file, "$", "kubepods/besteffort/poda", 1))
				}
				for file, value := range files.before {
					if err := os.MkdirAll(filepath.Dir(path(file)), 0o755); err != nil || os.WriteFile(path(file), []byte(value), 0o644) != nil {
						t.Fatal("cannot write", file)
					}
				}
				a := busyAgent(t, mount)
				c.change(&a.spec.CPU)
				if !hasRunQueueDelay() {
					c.reason = colocate.AtThreshold
				}
				a.throttle = a.throttle.Next(colocate.Rules{CPUPolicy: a.cpuPolicy()}, a.reading)
				for step, act := range []func(){a.protect, a.throttleOnExit} {
					act()
					for file, want := range files.after {
						if got, _ := os.ReadFile(path(file)); string(got) != want || a.fault != nil {
							t.Errorf("step %d: %s holds %q, want %q (%v)", step, file, got, want, a.fault)
						}
					}
				}
				if a.throttle.Reason != c.reason {
					t.Errorf("held back by %s, want %s", a.throttle.Reason, c.reason)
				}
			})
		}
	}
}

// busyAgent has just started on a node of one CPU, of which a service uses most.
func busyAgent(t *testing.T, mount string) *agent {
	t.Helper()
	pods, err := cgroup.FindKubepods(mount)
	if err != nil {
		t.Fatal(err)
	}
	pod := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodRunning, QOSClass: corev1.PodQOSBestEffort}}
	return &agent{
		cgroups: pods, spec: defaults, state: v1alpha1.NodeActive, prober: new(prober), resctrl: resctrl.FS(t.TempDir()),
		Options:        Options{Log: slog.Default()},
		bestEffortPods: map[types.UID]*bestEffortPod{"a": {pod: pod, group: pods.Of(cgroup.Pod{UID: "a", QoS: cgroup.BestEffort})}},
		reading: colocate.Reading{
			Elapsed: colocate.Tick, Shared: cpuset.New(0), Busy: []float64{0.82}, Niced: []float64{0.02}, BestEffort: 0.02, Occupied: true,
		},
	}
}
