//go:build scale && linux

// Package scale measures the controller, as its own process, against a real etcd and API server.
// No machine here could run the pods of 500 Transcodes, so a stand-in plays the Job controller and the kubelets.
package scale

import (
	"cmp"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/procfs"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"headroom/api/v1alpha1"
	"headroom/test/testenv"
)

var active = flag.Int("active", 32, "the controller's cap")

// group is some like Transcodes, in a namespace of their own.
type group struct {
	count, pods, chunks int
	encoding            time.Duration
}

func (g group) namespace() string {
	return fmt.Sprintf("pods-%d-chunks-%d-%.0fs", g.pods, g.chunks, g.encoding.Seconds())
}

// In pairs that differ in their chunks alone. The long ones give the controller time for every write it may make.
var groups = []group{
	{2, 1, 100, 2 * time.Minute}, {2, 1, 100_000, 2 * time.Minute},
	{2, 2, 100, 2 * time.Minute}, {2, 2, 100_000, 2 * time.Minute},
	{246, 4, 100, 3 * time.Second}, {246, 4, 100_000, 3 * time.Second},
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFiveHundred(t *testing.T) {
	log.SetLogger(logr.Discard())
	plane := envtest.Environment{
		BinaryAssetsDirectory: filepath.Join(testenv.Root(), ".tools/bin"), ControlPlaneStartTimeout: 3 * time.Minute,
		CRDDirectoryPaths: []string{filepath.Join(testenv.Root(), "charts/headroom/crds")},
	}
	config, err := plane.Start()
	must(t, err)
	t.Cleanup(func() { must(t, plane.Stop()) })
	must(t, v1alpha1.AddToScheme(scheme.Scheme))
	api, err := client.New(config, client.Options{})
	must(t, err)
	total := 0
	for _, g := range groups {
		must(t, api.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: g.namespace()}}))
		for range g.count {
			total++
			must(t, api.Create(t.Context(), &v1alpha1.Transcode{
				ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace(), Name: fmt.Sprintf("video-%03d", total)},
				Spec: v1alpha1.TranscodeSpec{
					Source: "s3://videos/in.mp4", Outputs: []v1alpha1.Output{{URL: "s3://videos/out.mp4"}}, Workers: v1alpha1.Workers{Pods: int32(g.pods)},
				},
			}))
		}
	}
	standIn(t, config, api)
	began := time.Now()
	pid, writes := startController(t, config)
	for done := 0; done < total; time.Sleep(3 * time.Second) {
		var all v1alpha1.TranscodeList
		must(t, api.List(t.Context(), &all))
		done = len(slices.DeleteFunc(all.Items, func(x v1alpha1.Transcode) bool { return x.Status.Phase != v1alpha1.Succeeded || len(x.Finalizers) > 0 }))
		if time.Since(began) > 20*time.Minute || t.Failed() {
			t.Fatalf("%d of %d are done", done, total)
		}
	}
	process, err := procfs.NewProc(pid)
	must(t, err)
	status, statusErr := process.NewStatus()
	stat, statErr := process.Stat()
	must(t, cmp.Or(statusErr, statErr))
	t.Logf("%d Transcodes, %d at once, in %.0f s; the controller's peak memory was %.0f MB, and its CPU time %.0f s",
		total, *active, time.Since(began).Seconds(), float64(status.VmHWM)/1e6, stat.CPUTime())
	if status.VmHWM >= 150e6 {
		t.Error("want less than 150 MB")
	}
	each := func(g group) float64 { return float64(writes(g.namespace())) / float64(g.count) }
	for i, g := range groups {
		t.Logf("%d pods, %6d chunks, encoding for %4s: %.1f writes a Transcode", g.pods, g.chunks, g.encoding, each(g))
		if i%2 == 1 && each(g) > 1.15*each(groups[i-1]) || each(g) > float64(30+20*g.pods) {
			t.Error("want no more for more chunks, and at most 30, and 20 a pod")
		}
	}
}

// startController runs it behind a proxy that counts its writes, by namespace.
func startController(t *testing.T, config *rest.Config) (pid int, writes func(namespace string) int) {
	var mu sync.Mutex
	counts, inNamespace := map[string]int{}, regexp.MustCompile(`/namespaces/([^/]+)/`)
	server, urlErr := url.Parse(config.Host)
	transport, err := rest.TransportFor(config)
	must(t, cmp.Or(urlErr, err))
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: transport, FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(server)
		if match := inNamespace.FindStringSubmatch(r.In.URL.Path); match != nil && r.In.Method != http.MethodGet {
			mu.Lock()
			defer mu.Unlock()
			counts[match[1]]++
		}
	}})
	t.Cleanup(proxy.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		"{clusters: [{name: a, cluster: {server: %q}}], contexts: [{name: a, context: {cluster: a}}], current-context: a}", proxy.URL), 0o600))
	cmd := exec.CommandContext(t.Context(), filepath.Join(testenv.Root(), "bin/headroom"), "controller", `--worker-settings={"image": "headroom:dev"}`,
		"--metrics-address=0", "--probe-address=0", "--log-level=warn", "--max-active", strconv.Itoa(*active), "--max-active-per-namespace", strconv.Itoa(*active))
	cmd.Env, cmd.Stderr = []string{"KUBECONFIG=" + kubeconfig}, os.Stderr
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd.Process.Pid, func(namespace string) int {
		mu.Lock()
		defer mu.Unlock()
		return counts[namespace]
	}
}
