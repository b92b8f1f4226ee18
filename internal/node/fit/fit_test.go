package fit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"headroom/internal/node/fit"
	"headroom/internal/node/fit/input"
	"headroom/test/testenv"
)

func read(t rapid.TB, documents ...string) fit.Cluster {
	t.Helper()
	var m input.Manifests
	if err := m.Read("case", []byte(strings.Join(documents, "\n---\n"))); err != nil || len(m.Notes) > 0 {
		t.Fatal(err, m.Notes)
	}
	return m.In("default")
}

func count(t rapid.TB, c fit.Cluster, w fit.Workload) fit.Result {
	t.Helper()
	r, err := c.Count(w)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func describe(r fit.Result) string {
	var nodes []string
	for _, n := range r.Nodes {
		nodes = append(nodes, fmt.Sprintf("%s: %d by %s", n.Name, n.Fits, strings.Join(n.Binds, " and ")))
	}
	return strings.Join(nodes, "; ")
}

func TestCases(t *testing.T) {
	cases, err := txtar.ParseFile("testdata/cases.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range cases.Files {
		want, _, _ := strings.Cut(string(file.Data[2:]), "\n")
		c := read(t, string(file.Data))
		if got := describe(count(t, c, c.Workloads[0])); got != want {
			t.Errorf("%s: got %s, want %s", file.Name, got, want)
		}
	}
}

func node(name string, cpus int, memory string) string {
	return fmt.Sprintf("{kind: Node, metadata: {name: %s}, status: {capacity: {cpu: %d, memory: %s}}}", name, cpus, memory)
}

func guaranteed(millis int64) fit.Workload {
	return fit.Plain("default", fit.Amounts{fit.CPU: millis, fit.Memory: 1 << 30})
}

func TestWholeCores(t *testing.T) {
	const static, whole = "cpuManagerPolicy: static, ", `cpuManagerPolicy: static, cpuManagerPolicyOptions: {full-pcpus-only: "true"}, `
	const neighbour = "{kind: Pod, metadata: {name: p}, spec: {nodeName: a, containers: [{name: c, resources: {limits: {cpu: 4, memory: 1Gi}}}]}}"
	for _, c := range []struct {
		name, kubelet, other string
		cpus, threads, numa  int
		millis               int64
		scheduled            int
		want                 string
	}{
		{"the first study", whole + `reservedSystemCPUs: "63,127", topologyManagerPolicy: restricted`, "", 128, 2, 2, 6000, 21, "a: 20 by NUMA"},
		{"half a core", whole + `reservedSystemCPUs: "0,4"`, "", 8, 2, 1, 3000, 2, "a: 0 by whole cores"},
		{"no siblings", whole + `reservedSystemCPUs: "0,4"`, "", 8, 1, 1, 3000, 2, "a: 2 by cpu"},
		{"reserved halves", whole + `reservedSystemCPUs: "0,1"`, "", 8, 2, 1, 2000, 3, "a: 2 by whole cores"},
		{"halves allowed", static + `reservedSystemCPUs: "0,1"`, "", 8, 2, 1, 2000, 3, "a: 3 by cpu"},
		{"an amount takes the lowest core", whole + `kubeReserved: {cpu: 1500m}`, "", 8, 2, 1, 2000, 3, "a: 3 by cpu"},
		{"a fraction is not pinned", whole + `reservedSystemCPUs: "0,1"`, "", 8, 2, 1, 1500, 4, "a: 4 by cpu"},
		{"a pinned neighbour", whole + `reservedSystemCPUs: "0,1"`, neighbour, 8, 2, 1, 2000, 1, "a: 0 by whole cores"},
		{"wider than a NUMA node", static + `reservedSystemCPUs: "0", topologyManagerPolicy: single-numa-node`, "", 16, 2, 2, 10000, 1, "a: 0 by NUMA"},
		{"which restricted allows", static + `reservedSystemCPUs: "0", topologyManagerPolicy: restricted`, "", 16, 2, 2, 10000, 1, "a: 1 by cpu"},
	} {
		cluster := read(t, node("a", c.cpus, "512Gi"), "{kind: KubeletConfiguration, "+c.kubelet+"}", c.other)
		cluster.Nodes[0].ThreadsPerCore, cluster.Nodes[0].NUMANodes = c.threads, c.numa
		if r := count(t, cluster, guaranteed(c.millis)); describe(r) != c.want || r.Scheduled != c.scheduled {
			t.Errorf("%s: got %s of %d scheduled, want %s of %d", c.name, describe(r), r.Scheduled, c.want, c.scheduled)
		}
	}
}

func TestReservations(t *testing.T) {
	for kubelet, want := range map[string][3]int64{
		"": {0, 100 << 20, 110},
		"kubeReserved: {cpu: 100m, memory: 1Gi, pid: 1000}, systemReserved: {cpu: 1}, maxPods: 20": {1100, 1124 << 20, 20},
		`reservedSystemCPUs: "0-2", kubeReserved: {cpu: 1}, evictionHard: {nodefs.available: 5%}`:  {3000, 0, 110},
		"evictionHard: {memory.available: 25%}, podsPerCore: 2":                                    {0, 4 << 30, 16},
	} {
		n := count(t, read(t, node("a", 8, "16Gi"), "{kind: KubeletConfiguration, "+kubelet+"}"), guaranteed(500)).Nodes[0]
		if got := [3]int64{n.Room(fit.CPU).Reserved, n.Room(fit.Memory).Reserved, n.Room(fit.Pods).Free}; got != want {
			t.Errorf("%s: got %v, want %v", kubelet, got, want)
		}
	}
}

func TestAChangedDaemonSetReplacesItsPods(t *testing.T) {
	live := read(t, node("a", 4, "16Gi"), "{kind: Pod, metadata: {name: logs-x, ownerReferences: [{kind: DaemonSet, name: logs, controller: true}]}, "+
		"spec: {nodeName: a, containers: [{name: c, resources: {requests: {cpu: 2}}}]}}")
	change := read(t, "{kind: DaemonSet, metadata: {name: logs}, spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}}")
	if before, after := count(t, live.Empty(), guaranteed(1000)), count(t, live.Under(change), guaranteed(1000)); before.Fits != 2 || after.Fits != 3 {
		t.Errorf("got %d and then %d, want 2 and 3", before.Fits, after.Fits)
	}
}

// A proposal covers the use and gives the count. Where there is none, the use itself does not fit.
func TestProposals(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		daemon := fmt.Sprintf("{kind: DaemonSet, metadata: {name: d}, spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: %dm}}}]}}}}",
			rapid.IntRange(0, 900).Draw(t, "daemon"))
		c := read(t, node("a", rapid.IntRange(2, 64).Draw(t, "cpus"), fmt.Sprint(rapid.IntRange(2, 256).Draw(t, "GiB"), "Gi")), daemon,
			"{kind: Pod, metadata: {name: p}, spec: {containers: [{name: side, resources: {requests: {cpu: 35m, memory: 10Mi}}}, {name: main, resources: {limits: {cpu: 1, memory: 1Gi}}}]}}")
		n, w := rapid.IntRange(1, 10).Draw(t, "pods"), c.Workloads[0]
		use := fit.Amounts{fit.CPU: rapid.Int64Range(50, 4000).Draw(t, "cpu"), fit.Memory: rapid.Int64Range(20<<20, 8<<30).Draw(t, "memory")}
		proposals, err := c.Propose(w, n, use)
		if err != nil {
			t.Fatal(err)
		}
		p := proposals[0]
		if p.Problem != "" {
			if generous := fit.Plain("default", fit.Amounts{fit.CPU: use[fit.CPU] + 10, fit.Memory: use[fit.Memory]*11/10 + 1<<20}); count(t, c, generous).Fits >= n {
				t.Fatalf("the use fits, yet: %s", p.Problem)
			}
			return
		}
		truthful := map[corev1.ResourceName]bool{fit.Memory: p.Requests[fit.CPU] < use[fit.CPU]+10, fit.CPU: p.Requests[fit.Memory] <= use[fit.Memory]*11/10+1<<20}
		if got := count(t, c, w.Requesting(p.ContainerRequests)).Fits; got != n || p.Container != "main" || !truthful[p.SetBy] ||
			p.Requests[fit.CPU] < use[fit.CPU] || p.Requests[fit.Memory] < use[fit.Memory] {
			t.Fatalf("%+v gives %d", p, got)
		}
	})
}

func TestProposalsThatMeetOtherLimits(t *testing.T) {
	const pinning = `{kind: KubeletConfiguration, cpuManagerPolicy: static, cpuManagerPolicyOptions: {full-pcpus-only: "true"}, reservedSystemCPUs: "0,8"}`
	use := fit.Amounts{fit.CPU: 2500, fit.Memory: 1 << 30}
	p, err := read(t, node("a", 16, "64Gi"), pinning).Propose(guaranteed(2000), 3, use)
	if err != nil || p[0].Requests[fit.CPU] != 4000 || p[0].Least != 3 {
		t.Errorf("a pinned pod: got %+v, %v; want whole cores", p, err)
	}
	c := read(t, node("a", 16, "64Gi"), node("b", 4, "64Gi"),
		"{kind: Pod, metadata: {name: p}, spec: {initContainers: [{name: i, resources: {requests: {cpu: 6}}}], containers: [{name: c}]}}")
	p, err = c.Propose(c.Workloads[0], 3, use)
	if err != nil || len(p) != 2 || !strings.Contains(p[0].Problem, "init container") || !strings.Contains(p[1].Problem, "enough for 1") {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestCheapest(t *testing.T) {
	types, _, err := input.NodeTypes([]byte("name,cpu,memory,price\nsmall,4,16,1\nlarge,16,64,4\ntiny,1,1,0.01\n"))
	if err != nil {
		t.Fatal(err)
	}
	c := read(t, "{kind: DaemonSet, metadata: {name: d}, spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 500m}}}]}}}}")
	shapes := []fit.Shape{{Name: "one", Requests: fit.Amounts{fit.CPU: 1000}, Throughput: 10}, {Name: "three", Requests: fit.Amounts{fit.CPU: 3000}, Throughput: 33}}
	// The DaemonSet costs a large node least. For a small demand, most of one would stand idle.
	for demand, want := range map[float64]string{0: "large three 5 0", 60: "small three 1 2", 330: "large three 5 2"} {
		all, _, err := c.Cheapest(guaranteed(1000), types, shapes, demand)
		if got := fmt.Sprint(all[0].NodeType, " ", all[0].Shape, " ", all[0].Fits, all[0].Nodes); err != nil || got != want {
			t.Errorf("for %g: got %s, %v; want %s", demand, got, err, want)
		}
		if slices.IndexFunc(all, func(p fit.Pairing) bool { return p.NodeType == "tiny" }) != 4 {
			t.Errorf("a node that holds nothing should come last: %+v", all)
		}
	}
}
