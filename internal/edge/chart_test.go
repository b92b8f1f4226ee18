//go:build unix

package edge_test

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"

	"headroom/internal/edge"
	"headroom/internal/machine/topology"
	"headroom/internal/node/nodeconfig"
	"headroom/test/edgetest"
	"headroom/test/testenv"
)

// render gives the first object of its type in one of the chart's templates, or else Helm's complaint.
func render[T any](t *testing.T, template, values string) (object T, complaint string) {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(testenv.Helm(t), "template", "edge", edgetest.Chart, "--kube-version", "1.34", "--show-only", "templates/"+template, "--values", "-")
	cmd.Stdin, cmd.Stderr = strings.NewReader("---\n"+values), &stderr
	text, err := cmd.Output()
	if err != nil {
		return object, stderr.String()
	}
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		if strings.Contains(document, "\nkind: "+reflect.TypeFor[T]().Name()+"\n") {
			if err := yaml.UnmarshalStrict([]byte(document), &object); err != nil {
				t.Fatalf("%v in\n%s", err, text)
			}
			break
		}
	}
	return object, ""
}

func TestTheChartAndTheCommandWriteOneVCL(t *testing.T) {
	t.Parallel()
	for values, change := range map[string]func(*edge.Settings){
		`origin: {url: pvc://media/out}`: func(s *edge.Settings) { s.Origin = must(edge.ParseOrigin("http://edge-origin")) },
		`origin: {synthetic: true}`:      func(s *edge.Settings) { s.Synthetic = true },
		`{origin: {url: "HTTP://[::1]:81/a%20b/"}, cache: {manifestTTL: 5m, segmentTTL: 7d, stale: 1h, purgeFrom: [], corsOrigins: ["https://a.example"]}}`: func(s *edge.Settings) {
			*s = edge.Settings{
				Origin: must(edge.ParseOrigin("HTTP://[::1]:81/a%20b/")), ManifestTTL: "5m", SegmentTTL: "7d", Stale: "1h", CORSOrigins: []string{"https://a.example"},
			}
		},
	} {
		settings := edge.Defaults()
		change(&settings)
		if config, complaint := render[corev1.ConfigMap](t, "config.yaml", values); config.Data["video.vcl"] != must(settings.VCL()) {
			t.Errorf("with %s the chart has\n%s%s\nand the command\n%s", values, complaint, config.Data["video.vcl"], must(settings.VCL()))
		}
	}
}

// It runs alone: a script cannot be started while another test's fork holds it open for writing.
func TestThePodAndTheCommandSizeAlike(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "varnishd"), []byte("#!/bin/sh\necho \"$@\" MALLOC_CONF=$MALLOC_CONF\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	start := func(cpus int, mib int64) (string, error) {
		cmd := exec.Command("sh", filepath.Join(edgetest.Chart, "files", "start.sh"))
		cmd.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "TMPDIR=" + dir, fmt.Sprint("CPUS=", cpus), fmt.Sprint("MEMORY=", mib)}
		said, err := cmd.CombinedOutput()
		return string(said), err
	}
	for _, cpus := range []int{1, 2, 5, 64} {
		for _, mib := range []int64{edge.MinMemory >> 20, 1023, 1 << 18} {
			sizes := edge.Size(cpus, mib<<20)
			if got, want := must(start(cpus, mib)), strings.Join(append(sizes.Flags(), sizes.Allocator()), " "); !strings.HasSuffix(got, want+"\n") {
				t.Errorf("%d CPUs and %d MiB give %s, want %s", cpus, mib, got, want)
			}
		}
	}
	if said, err := start(1, edge.MinMemory>>20-1); err == nil || !strings.Contains(said, "raise it") {
		t.Errorf("with too little memory: %s", said)
	}
}

func TestOneValueGivesAPodAPoolOfNodeConfig(t *testing.T) {
	t.Parallel()
	nic := topology.Device{Kind: topology.NIC, Address: "0000:81:00.0", Names: []string{"enP1s0f0.5"}, MostVFs: 7}
	pool := must(nodeconfig.Attach(topology.Inventory{Devices: []topology.Device{nic}}, netip.Prefix{})).Pools[0]
	cache, complaint := render[appsv1.Deployment](t, "cache.yaml", "{origin: {synthetic: true}, sriov: {resource: "+pool.Resource+"}}")
	if got := cache.Spec.Template.Annotations["k8s.v1.cni.cncf.io/networks"]; got != pool.Network {
		t.Fatalf("the pod joins %q, want %q %s", got, pool.Network, complaint)
	}
	r := cache.Spec.Template.Spec.Containers[0].Resources
	if vfs := r.Limits[corev1.ResourceName(pool.Resource)]; vfs.Value() != 1 || r.Limits.Cpu().MilliValue() != 2000 || !equality.Semantic.DeepEqual(r.Requests, r.Limits) {
		t.Errorf("it has %v", r)
	}
}

func TestTheOriginLetsGoOfItsVolumeBeforeItIsReplaced(t *testing.T) {
	t.Parallel()
	origin, complaint := render[appsv1.Deployment](t, "origin.yaml", "origin: {url: pvc://media}")
	if update := origin.Spec.Strategy.RollingUpdate; update == nil || update.MaxSurge.String() != "0" {
		t.Errorf("its strategy is %+v %s", update, complaint)
	}
}

func TestNginxListensOnIPv6OnlyIfAsked(t *testing.T) {
	t.Parallel()
	for template, want := range map[string]string{"origin.yaml": "listen [::]:8080;", "config.yaml": "listen [::]:9131;"} {
		for _, asked := range []bool{false, true} {
			config, complaint := render[corev1.ConfigMap](t, template, fmt.Sprintf("{origin: {url: pvc://media}, ipv6: %t}", asked))
			if text := config.Data["origin.conf"] + config.Data["metrics.conf"]; text == "" || strings.Contains(text, want) != asked {
				t.Errorf("with ipv6=%t: %s%s", asked, text, complaint)
			}
		}
	}
}

func TestTheChartRefuses(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		`{}`:                                "set origin.url to pvc://",
		`origin: {url: /srv/videos}`:        "set origin.url to pvc://",
		`origin: {url: https://a}`:          "no TLS",
		`origin: {url: 'http://a/";'}`:      "percent-encode",
		`origin: {url: 'pvc://media/$uri'}`: "nginx cannot serve",
		`origin: {url: pvc://media/a/..}`:   "nginx cannot serve",
		`{origin: {synthetic: true}, cache: {purgeFrom: ['a"; "b']}}`:                          "purgeFrom",
		`{origin: {synthetic: true}, cache: {manifestTTL: 2}}`:                                 "manifestTTL",
		`{origin: {synthetic: true}, resources: {limits: {memory: null}}}`:                     "set resources.limits.memory",
		`{origin: {synthetic: true}, sriov: {resource: a/b}, resources: {limits: {cpu: 1.5}}}`: "needs whole CPUs",
	} {
		if _, complaint := render[appsv1.Deployment](t, "cache.yaml", values); !strings.Contains(complaint, want) {
			t.Errorf("with %s Helm says %q, want %q", values, complaint, want)
		}
	}
}
