package input

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"headroom/internal/node/fit"
	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

const pod = `apiVersion: v1
kind: Pod
metadata: {name: p}
spec:
  hostNetwork: true
  containers:
    - name: main
      resources:
        requests:
          cpu: 500m
`

func TestMistakesNameTheirLine(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"requests:", "request:", `line 9: unknown key "request"; did you mean "requests"?`},
		{"resources:", "Resources:", `line 8: unknown key "Resources"; did you mean "resources"?`},
		{"spec:", "sepc:", `line 4: unknown key "sepc"; did you mean "spec"?`},
		{"kind:", "knid:", `line 2: unknown key "knid"; did you mean "kind"?`},
		{"Pod", "pod", `line 2: there is no kind "pod"; did you mean "Pod"?`},
		{"Pod", "LIST", `line 2: there is no kind "LIST"; did you mean "List"?`},
		{"Pod", "Ｐｏｄ", `line 2: there is no kind`},
		{"cpu:", "cpus:", `line 10: unknown resource "cpus"; did you mean "cpu"?`},
		{"500m", "2 cores", `line 10: cpu: "2 cores" is not an amount`},
		{"500m", "1e999999999", `line 10: cpu: "1e999999999" is not an amount`},
		{"500m", "-1", `line 10: cpu: "-1" is not an amount`},
		{"500m", "010", `line 10: cpu: Kubernetes reads 010 as octal, which is 8`},
		{"cpu: 500m", "nvidia.com/gpu: 0.5", `line 10: nvidia.com/gpu takes a whole number, not 0.5`},
		{pod, "kind: KubeletConfiguration\nmaxPods: 0110", `line 2: maxPods: Kubernetes reads 0110 as octal`},
		{pod, "kind: KubeletConfiguration\ntopologyManagerPolicy: single-numa", `line 2: unknown topologyManagerPolicy "single-numa"`},
		{pod, "kind: KubeletConfiguration\nevictionHard: {memory.available: 500MB}", `memory.available is "500MB"`},
		{pod, "kind: KubeletConfiguration\ncpuManagerPolicyOptions: {full-pcpus-only: yes}", `full-pcpus-only is "yes"`},
		{"true", "perhaps", `line 5: hostNetwork takes true or false`},
		{"- name", "  name", `line 7: containers takes a list, not keys and values`},
		{"cpu: 500m", "cpu: 1\n          cpu: 2", `line 11: mapping key "cpu" already defined at line 10`},
		{"500m", "{{ .Values.cpu }}", "helm template"},
		{pod, "just words", "line 1: this is not a Kubernetes object"},
		{pod, "kind: KubeletConfiguration\nlogging: {}\ncpuManagerPolcy: static", `line 3: unknown key "cpuManagerPolcy"; did you mean "cpuManagerPolicy"?`},
		{pod, "kind: KubeletConfiguration\ncpuManagerPolicyOptions:\n  full-pcpu-only: true", `line 3: unknown key "full-pcpu-only"; did you mean "full-pcpus-only"?`},
		{pod, "kind: List\nitem: []", `line 2: unknown key "item"; did you mean "items"?`},
		{pod, "kind: Node\nmetadata: {name: a}", "line 1: a Node needs"},
	} {
		if err := new(Manifests).Read("a.yaml", []byte(strings.Replace(pod, c.from, c.to, 1))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: got %v, want %s", c.to, err, c.want)
		}
	}
}

func TestSpellingsOfOneManifest(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(pod)
	for name, text := range map[string]string{
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(pod, "\n", "\r\n"),
		"UTF-16":        wide,
		"among others":  "---\n# nothing\n---\nkind: Role\n---\n{apiVersion: batch.volcano.sh/v1alpha1, kind: Job}\n---\n" + pod + "---\n",
		"a typed list":  `{"kind": "PodList", "items": [{"metadata": {"name": "p"}, "spec": {"containers": [{"resources": {"limits": {"cpu": 0.5}}}]}}]}`,
		"merged":        "{kind: Pod, metadata: {annotations: &a {cpu: 500m}}, spec: {containers: [{resources: {requests: {<<: [*a, {cpu: 3}]}}}]}}",
		"a file's mode": pod + "  volumes: [{name: v, secret: {defaultMode: 0644}}]\n",
		"Latin-1":       "# caf\xe9\n" + pod,
		"a newer field": pod + "  quantumClass: gold\n",
	} {
		var m Manifests
		if err := m.Read("a.yaml", []byte(text)); err != nil || len(m.Workloads) != 1 || (len(m.Notes) == 1) != (name == "a newer field") {
			t.Errorf("%s: got %d workloads, %v, %v", name, len(m.Workloads), m.Notes, err)
		} else if r, err := m.Count(m.Workloads[0]); err != nil || r.Requests[fit.CPU] != 500 {
			t.Errorf("%s: got %v, %v", name, r.Requests, err)
		}
	}
}

// Whatever letter is dropped from a key of the example, the error has its line and the right key.
func TestAnySlipIsFound(t *testing.T) {
	data, err := os.ReadFile("../../../../examples/fit/worker.yaml")
	if err != nil {
		t.Fatal(err)
	}
	testenv.Check(t, func(t *rapid.T) {
		key := rapid.SampledFrom(strings.Fields("metadata replicas selector matchLabels template initContainers restartPolicy resources requests image")).Draw(t, "key")
		at := strings.Index(string(data), key+":") + rapid.IntRange(0, len(key)-1).Draw(t, "letter")
		err := new(Manifests).Read("a", []byte(string(data[:at])+string(data[at+1:])))
		if line := 1 + strings.Count(string(data[:at]), "\n"); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("line %d:", line)) || !strings.Contains(err.Error(), `mean "`+key) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestARepeatedObjectAndAnEmptyFileAreNoted(t *testing.T) {
	const node = "{kind: Node, metadata: {name: a}, status: {capacity: {cpu: 2}}}\n"
	var m Manifests
	err := m.Read("a.yaml", []byte(node+"---\n"+node))
	const want = `[a.yaml: line 3: the Node "a" is given again, and replaces that of a.yaml: line 1. b.yaml holds no objects.]`
	if err := errors.Join(err, m.Read("b.yaml", nil)); err != nil || fmt.Sprint(diag.Messages(m.Notes)) != want {
		t.Errorf("got %q, %v", m.Notes, err)
	}
}

func TestAmountsInAFlag(t *testing.T) {
	got := fit.Amounts{}
	err := AddAmounts(got, "CPU=010,memory=2GiB nvidia.com/gpu=1")
	if want := (fit.Amounts{fit.CPU: 10_000, fit.Memory: 2 << 30, "nvidia.com/gpu": 1}); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]string{
		"cpu=2B": "not a number of CPUs", "cpu=500M": "not a number of CPUs", "cpu=2Gi": "not a number of CPUs", "cpu=1,5": "has no amount",
		"cpu=1,CPU=2": "given twice", "memory=512m": "less than a megabyte", "ephemeral-storage=10": "less than a megabyte",
		"nvidia.com/gpu=0.5": "whole number", "nvidia.com/gpu=1B": "not an amount",
	} {
		if err := AddAmounts(fit.Amounts{}, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

// Whatever is read can be counted.
func FuzzManifests(f *testing.F) {
	f.Add(pod + "---\n{kind: Node, metadata: {name: a}, status: {capacity: {cpu: 2}}}\n---\n{kind: KubeletConfiguration, cpuManagerPolicy: static}")
	f.Fuzz(func(t *testing.T, text string) {
		var m Manifests
		if m.Read("a", []byte(text)) != nil {
			return
		}
		for _, w := range m.Workloads {
			if r, err := m.Count(w); err == nil && (r.Fits < 0 || r.Fits > r.Scheduled) {
				t.Errorf("%d fit, of %d scheduled", r.Fits, r.Scheduled)
			}
		}
	})
}
