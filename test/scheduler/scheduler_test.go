//go:build scale && linux

// Package scheduler holds fit's counts against what the real scheduler places. It runs etcd, the API server,
// the DaemonSet controller and the scheduler. The nodes are made up and have no kubelets, so no pod starts.
package scheduler

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/rogpeppe/go-internal/txtar"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"headroom/internal/node/fit"
	"headroom/internal/node/fit/input"
	"headroom/test/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inRoot(name string) string { return filepath.Join(testenv.Root(), name) }

type plane struct {
	api        client.Client
	kubeconfig string
}

func start(t *testing.T) plane {
	log.SetLogger(logr.Discard())
	environment := envtest.Environment{BinaryAssetsDirectory: inRoot(".tools/bin"), ControlPlaneStartTimeout: 3 * time.Minute, UseExistingCluster: new(false)}
	config, err := environment.Start()
	must(t, err)
	t.Cleanup(func() { must(t, environment.Stop()) })
	p := plane{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	must(t, os.WriteFile(p.kubeconfig, environment.KubeConfig, 0o600))
	config.QPS = -1
	p.api, err = client.New(config, client.Options{})
	must(t, err)
	for _, command := range [][]string{{"kube-scheduler"}, {"kube-controller-manager", "--controllers=daemonset"}} {
		cmd := exec.CommandContext(t.Context(), inRoot(".tools/bin/"+command[0]),
			append(command[1:], "--kubeconfig", p.kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=1000", "--kube-api-burst=1000")...)
		must(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
	}
	return p
}

// await polls for a condition. Its limit only ends a test that is already failing.
func await(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !met(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// place has the scheduler judge one pod, and gives its node, or "".
func (p plane) place(t *testing.T, pod *corev1.Pod) string {
	must(t, p.api.Create(t.Context(), pod))
	await(t, "the scheduler", func() bool {
		must(t, p.api.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
		return judged(*pod)
	})
	return pod.Spec.NodeName
}

func judged(pod corev1.Pod) bool { return pod.Spec.NodeName != "" || len(pod.Status.Conditions) > 0 }

// build makes a case's cluster, and waits until the DaemonSets have their pods and the scheduler knows all.
func (p plane) build(t *testing.T, c fit.Cluster, namespace string) {
	ctx, now := t.Context(), client.GracePeriodSeconds(0)
	t.Cleanup(func() {
		for _, kind := range []client.Object{&appsv1.DaemonSet{}, &corev1.Pod{}, &corev1.Node{}} {
			must(t, p.api.DeleteAllOf(context.Background(), kind, client.InNamespace(namespace), now))
		}
	})
	must(t, p.api.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	for _, class := range c.RuntimeClasses {
		must(t, p.api.Create(ctx, &class))
	}
	for _, limits := range c.LimitRanges {
		must(t, p.api.Create(ctx, &limits))
	}
	for _, pod := range c.Pods {
		status := pod.Status
		must(t, p.api.Create(ctx, &pod))
		if pod.Status.Phase = status.Phase; status.Phase != "" {
			must(t, p.api.Status().Update(ctx, &pod))
		}
	}
	for _, n := range c.Nodes {
		node := n.DeepCopy()
		if node.Status.Capacity == nil {
			node.Status.Capacity = node.Status.Allocatable
		}
		must(t, p.api.Create(ctx, node))
		node.Spec.Taints = n.Spec.Taints // without the one that a new node gets until its kubelet is ready
		must(t, p.api.Update(ctx, node))
	}
	// The scheduler hears of changes to nodes in order, so once it has heard of this last one it knows the others.
	marked := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: c.Nodes[0].Name}}
	must(t, p.api.Patch(ctx, marked, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"labels": {"case": %q}}}`, namespace))))
	scout := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "scout", Namespace: namespace}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{"case": namespace}, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Containers: []corev1.Container{{Name: "main", Image: "x"}},
	}}
	await(t, "the scheduler to know the nodes", func() bool {
		defer func() { must(t, p.api.Delete(ctx, scout, now)) }()
		return p.place(t, scout.DeepCopy()) != ""
	})
	p.runDaemonSets(t, c.DaemonSets, namespace)
}

func (p plane) runDaemonSets(t *testing.T, sets []appsv1.DaemonSet, namespace string) {
	for _, set := range sets {
		must(t, p.api.Create(t.Context(), &set))
		await(t, "the pods of "+set.Name, func() bool {
			var pods corev1.PodList
			must(t, p.api.Get(t.Context(), client.ObjectKeyFromObject(&set), &set))
			must(t, p.api.List(t.Context(), &pods, client.InNamespace(namespace), client.MatchingLabels(set.Spec.Selector.MatchLabels)))
			return set.Status.ObservedGeneration > 0 && len(slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return !judged(p) })) == int(set.Status.DesiredNumberScheduled)
		})
	}
}

func (p plane) fit(t *testing.T, manifests []byte, args ...string) fit.Result {
	var stderr bytes.Buffer
	cmd := exec.Command(inRoot("bin/headroom"), append([]string{"fit", "--json"}, args...)...)
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{"KUBECONFIG=" + p.kubeconfig}, bytes.NewReader(manifests), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("fit %q: %v: %s", args, err, &stderr)
	}
	var r fit.Result
	must(t, json.Unmarshal(out, &r))
	return r
}

func counts(r fit.Result, of func(fit.Count) int) map[string]int {
	all := map[string]int{}
	for _, node := range r.Nodes {
		all[node.Name] = of(node)
	}
	maps.DeleteFunc(all, func(_ string, count int) bool { return count == 0 })
	return all
}

// compare fills a case's nodes, one pod at a time, until the scheduler refuses one.
func (p plane) compare(t *testing.T, name string, manifests []byte, requests string) {
	var m input.Manifests
	must(t, m.Read(name, manifests))
	c := m.In(name)
	p.build(t, c, name)
	amounts := fit.Amounts{}
	err := input.AddAmounts(amounts, requests)
	must(t, err)
	subject := c.Workloads[0].Requesting(amounts).Pod
	set := appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "subject", Namespace: name}, Spec: appsv1.ReplicaSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: subject.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: subject.Labels}, Spec: subject.Spec},
	}}
	must(t, p.api.Create(t.Context(), &set)) // no controller runs for it
	fromFiles, before := p.fit(t, manifests, "-", "--requests", requests), p.fit(t, nil, "--pod", "rs/subject", "-n", name)
	placed := map[string]int{}
	for i := 0; ; i++ {
		pod := subject.DeepCopy()
		pod.Name = fmt.Sprint("subject-", i)
		node := p.place(t, pod)
		if node == "" {
			break
		}
		placed[node]++
	}
	after := p.fit(t, nil, "--pod", "rs/subject", "-n", name)
	fits, running := func(c fit.Count) int { return c.Fits }, func(c fit.Count) int { return c.Running }
	for what, got := range map[string]map[string]int{
		"from the files": counts(fromFiles, fits), "from the cluster": counts(before, fits), "once they are placed": counts(after, fits), "as running": counts(after, running),
	} {
		if !maps.Equal(got, placed) {
			t.Errorf("the scheduler placed %v, and fit counts %v %s", placed, got, what)
		}
	}
	t.Log(placed)
}

// randomCase has nodes of odd sizes, DaemonSets, and a pod whose init containers and sidecars come in any order.
func randomCase(seed uint64) []byte {
	r := rand.New(rand.NewPCG(seed, 0))
	container := func(name string, scale int) string {
		return fmt.Sprintf("name: %s, image: x, resources: {%s: {cpu: %dm, memory: %dM}}", name, []string{"requests", "limits"}[r.IntN(2)], 1+r.IntN(scale), 4+r.IntN(2*scale))
	}
	var documents, inits []string
	for i := range 3 {
		documents = append(documents, fmt.Sprintf("{kind: Node, metadata: {name: n%d, labels: {pool: p%d}}, status: {allocatable: {cpu: %dm, memory: %dKi, pods: %d}}}",
			i, i%2, 2000+r.IntN(6000), 4<<20+r.IntN(12<<20), 4+r.IntN(8)))
		inits = append(inits, "{"+container(fmt.Sprint("init-", i), 1500)+"}", "{restartPolicy: Always, "+container(fmt.Sprint("sidecar-", i), 200)+"}")
	}
	for i := range 2 {
		documents = append(documents, fmt.Sprintf("{kind: DaemonSet, metadata: {name: d%d}, spec: {selector: {matchLabels: {app: d%[1]d}}, "+
			"template: {metadata: {labels: {app: d%[1]d}}, spec: {nodeSelector: {pool: p%d}, containers: [{%s}]}}}}", i, r.IntN(2), container("main", 600)))
	}
	r.Shuffle(len(inits), func(i, j int) { inits[i], inits[j] = inits[j], inits[i] })
	documents = append(documents, fmt.Sprintf("{kind: Pod, metadata: {name: subject, labels: {app: subject}}, spec: {initContainers: [%s], containers: [{%s}]}}",
		strings.Join(inits[:r.IntN(5)], ", "), container("main", 1200)))
	return []byte(strings.Join(documents, "\n---\n"))
}

func TestCountsEqualTheSchedulers(t *testing.T) {
	p := start(t)
	run := func(name string, manifests []byte, requests string) {
		t.Run(name, func(t *testing.T) { p.compare(t, name, manifests, requests) })
	}
	cases, err := txtar.ParseFile(inRoot("internal/node/fit/testdata/cases.txtar"))
	must(t, err)
	for _, file := range cases.Files {
		run(file.Name, file.Data, "")
	}
	var study []byte
	for _, name := range []string{"worker", "nodes", "daemonsets"} {
		data, err := os.ReadFile(inRoot("examples/fit/" + name + ".yaml"))
		must(t, err)
		study = slices.Concat(study, data, []byte("---\n"))
	}
	run("study-four", study, "")
	run("study-five", study, "cpu=1200m,memory=2Gi")
	run("study-six", study, "cpu=1100m,memory=2026Mi")
	for seed := range uint64(6) {
		run(fmt.Sprint("random-", seed), randomCase(seed), "")
	}
}
