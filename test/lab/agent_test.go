//go:build lab && linux

package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/cpuset"

	"headroom/api/v1alpha1"
	"headroom/internal/idle/agent"
	"headroom/internal/idle/colocate"
)

// kubeletAlone stands in for the API server, which is too slow to emulate. The pods are the kubelet's own list,
// the policy and the report are files, and to evict a pod is to remove its manifest.
type kubeletAlone struct {
	dir     string
	changed chan struct{}
}

func (k kubeletAlone) text() string {
	text, _ := os.ReadFile(filepath.Join(k.dir, "view.json"))
	return string(text)
}

func (k kubeletAlone) View() (view colocate.View) {
	_ = json.Unmarshal([]byte(k.text()), &view)
	return view
}

func (k kubeletAlone) Changed() <-chan struct{} { return k.changed }

func (k kubeletAlone) Report(_ context.Context, status v1alpha1.ColocationNodeStatus) error {
	return put(filepath.Join(k.dir, "report.json"), status)
}

func (k kubeletAlone) Evict(_ context.Context, pod *corev1.Pod) error {
	name, _, _ := strings.Cut(pod.Name, "-") // the rest is the node's
	return os.RemoveAll(filepath.Join(k.dir, "pods", name+".yaml"))
}

func put(file string, value any) error {
	data, _ := json.Marshal(value)
	if err := os.WriteFile(file+".draft", data, 0o644); err != nil {
		return err
	}
	return os.Rename(file+".draft", file)
}

// TestAgentPod is the program of the agent's pod.
func TestAgentPod(t *testing.T) {
	inside(t, "kube-lab", "/node/view.json")
	ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGTERM)
	defer stop()
	k := kubeletAlone{"/node", make(chan struct{})}
	go func() {
		for last := ""; ; time.Sleep(time.Second) {
			if now := k.text(); now != last {
				last = now
				k.changed <- struct{}{}
			}
		}
	}()
	if err := agent.Run(ctx, k, agent.Options{SysFS: "/host/sys/fs", Log: slog.Default(), Metrics: agent.NewMetrics()}); err != nil {
		t.Fatal(err)
	}
}

// agentLab is a node whose agent is told of its pods and policy.
type agentLab struct {
	*testing.T
	policy v1alpha1.ColocationPolicySpec
}

// The agent has the rights that the chart gives it.
const agentPod = `hostPID: true,
  volumes: [{name: fs, hostPath: {path: /sys/fs}}, {name: node, hostPath: {path: %q}}, {name: test, hostPath: {path: %q}}],
  containers: [{name: main, image: "lab/busybox:1", command: [/test, -test.run, TestAgentPod], resources: {requests: {cpu: 100m}},
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [SYS_NICE, DAC_OVERRIDE]}, seccompProfile: {type: RuntimeDefault}},
    volumeMounts: [{name: fs, mountPath: /host/sys/fs}, {name: node, mountPath: /node}, {name: test, mountPath: /test}]}]`

func (l *agentLab) start(name, spec string, args ...any) {
	write(l.T, nodeFile("draft"), "---\n{apiVersion: v1, kind: Pod, metadata: {name: "+name+"}, spec: {hostNetwork: true, terminationGracePeriodSeconds: 1, "+fmt.Sprintf(spec, args...)+"}}")
	run(l.T, "mv", nodeFile("draft"), nodeFile("pods/"+name+".yaml"))
}

func (l *agentLab) shell(name, script, resources string) {
	l.start(name, `containers: [{name: main, image: "lab/busybox:1", command: [sh, -c, %q, %s-mark], resources: {%s}}]`, script, name, resources)
}

// tell passes on the kubelet's pods, and gives the agent's last report.
func (l *agentLab) tell() (report v1alpha1.ColocationNodeStatus) {
	var list struct{ Items []*corev1.Pod }
	response, err := http.Get("http://10.77.0.11:10255/pods")
	if err != nil {
		l.Fatal(err)
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&list); err != nil {
		l.Fatal(err)
	}
	slices.SortFunc(list.Items, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{"cpu": resource.MustParse("7"), "memory": resource.MustParse("3Gi")}}}
	if err := put(nodeFile("view.json"), colocate.View{Node: node, Pods: list.Items, Policies: []*v1alpha1.ColocationPolicy{{Spec: l.policy}}}); err != nil {
		l.Fatal(err)
	}
	_ = json.Unmarshal([]byte(read(nodeFile("report.json"))), &report)
	return report
}

// until keeps the agent told while it waits.
func (l *agentLab) until(what string, met func(v1alpha1.ColocationNodeStatus) bool) {
	l.Helper()
	await(l.T, what, func() bool {
		time.Sleep(time.Second)
		return met(l.tell())
	})
	l.Log(time.Now().Format(time.TimeOnly), what)
}

// proc is the /proc directory of a pod's shell. A kubelet that starts anew this slowly may start its containers anew too.
func (l *agentLab) proc(name string) string {
	pid, _, _ := try(l.T, "pgrep", "-of", name+"-mark$")
	return "/proc/" + cmp.Or(strings.TrimSpace(pid), "none")
}

// allowed is empty until the pod runs.
func (l *agentLab) allowed(name string) cpuset.CPUSet {
	return cpus(l.T, field(read(l.proc(name)+"/status"), "Cpus_allowed_list:"))
}

// pin reports whether a pod's shell is on one CPU, and otherwise puts it there. Each write of its cpuset undoes that.
func (l *agentLab) pin(name string, cpu int) bool {
	if l.allowed(name).Equals(cpuset.New(cpu)) {
		return true
	}
	try(l.T, "taskset", "-pc", fmt.Sprint(cpu), filepath.Base(l.proc(name)))
	return false
}

func TestSystemdAgent(t *testing.T) {
	inside(t, "vm-lab", vmMark)
	inside(t, "kube-lab", nodeFile("up"))
	t.Cleanup(func() {
		if logs, _ := filepath.Glob(nodeFile("log/pods/default_agent*/main/*.log")); t.Failed() && len(logs) > 0 {
			t.Log(read(logs[0]), read(nodeFile("report.json")))
			t.Log(run(t, "sh", "-c", `tail -n 25 "$LAB"/log/node1*; dmesg | tail -n 5`))
		}
	})
	l := &agentLab{t, v1alpha1.ColocationPolicySpec{
		CPU:        v1alpha1.CPUPolicy{Mode: v1alpha1.Threshold, ThresholdPercent: 100, BusyCorePercent: 60},
		Overcommit: v1alpha1.OvercommitPolicy{Percentile: 50, WindowSeconds: 10}, Eviction: v1alpha1.EvictionPolicy{MemoryPercent: 100},
	}}
	self, _ := os.Executable()
	l.tell()
	l.shell("pinned", "while :; do sleep 999; done", "limits: {cpu: 2, memory: 64Mi}")
	l.start("agent", agentPod, nodeFile(""), self)
	l.shell("batch", "while :; do sleep 999; done", "limits: {headroom.dev/batch-cpu: 100, headroom.dev/batch-memory: 64Mi}")
	var group string
	held := func(r v1alpha1.ColocationNodeStatus) bool {
		const policyField, idleClass = 40, "5"
		batch, own := l.proc("batch"), l.allowed("pinned")
		stat := strings.Fields(read(batch + "/stat"))
		group = filepath.Dir("/sys/fs/cgroup" + strings.TrimPrefix(read(batch+"/cgroup"), "0::"))
		granted := cpus(t, read(group+"/cpuset.cpus"))
		return len(stat) > policyField && stat[policyField] == idleClass && read(group+"/cpu.idle") == "1" && read(group+"/memory.max") == fmt.Sprint(64<<20) &&
			r.State == v1alpha1.NodeActive && own.Size() == 2 && cpus(t, r.CPU.Shared).Size() == 6 && !granted.IsEmpty() && granted.Intersection(own).IsEmpty()
	}
	l.until("the batch pod to be held, and off the pinned pod's CPUs", held)
	if r := l.tell(); r.Cgroups != "v2 systemd" || !slices.Contains(r.Mechanisms, v1alpha1.Mechanism{Name: "Pressure", Available: true}) {
		t.Errorf("the agent reports %+v", r)
	}
	if disk := run(t, "ionice", "-p", filepath.Base(l.proc("batch"))); !strings.HasPrefix(disk, "idle") {
		t.Errorf("its disk priority is %s", disk)
	}

	// Both write their own values again.
	run(t, onNode("systemctl", "daemon-reload")...)
	run(t, kubeLab, "kubelet", "1", "stop")
	run(t, kubeLab, "kubelet", "1", "start")
	restarted := time.Now()
	l.until("the batch pod to be held after systemd and the kubelet have started anew", func(r v1alpha1.ColocationNodeStatus) bool {
		return held(r) && r.ReadAt.Sub(restarted) > 20*time.Second
	})
	if class := filepath.Dir(group); read(class+"/cpu.idle") != "0" || read(class+"/cpu.max") != "max 100000" {
		t.Error("the kubelet's own cgroup has changed")
	}

	// The service goes where the batch pod is.
	var busy int
	l.until("a whole core for the batch pod", func(v1alpha1.ColocationNodeStatus) bool {
		set := l.allowed("batch")
		busy = slices.Max(append(set.List(), 0))
		return set.Contains(busy ^ 1)
	})
	l.shell("service", "while :; do :; done", "requests: {cpu: 100m}")
	l.until("the batch pod to leave the service's core", func(v1alpha1.ColocationNodeStatus) bool {
		set := l.allowed("batch")
		return l.pin("service", busy) && !set.IsEmpty() && !set.Contains(busy) && !set.Contains(busy^1)
	})

	// A second thread on its CPU makes the service wait.
	l.policy.CPU = v1alpha1.CPUPolicy{Mode: v1alpha1.Feedback, Budget: v1alpha1.Budget{PressurePercent: 20}}
	l.shell("rival", "while :; do :; done", "requests: {cpu: 100m}")
	for _, quota := range []string{"2000", "max"} {
		l.policy.CPU.AllowQuota = quota != "max"
		l.until("pressure to leave it one CPU, and a quota of "+quota, func(r v1alpha1.ColocationNodeStatus) bool {
			return l.pin("service", busy) && l.pin("rival", busy) && r.Reason == string(colocate.Pressure) &&
				read(group+"/cpu.max") == quota+" 100000" && l.allowed("batch").Size() == 1
		})
	}
	run(t, "rm", nodeFile("pods/rival.yaml"), nodeFile("pods/service.yaml"))
	l.policy.Paused = true
	l.until("a pause to evict it", func(r v1alpha1.ColocationNodeStatus) bool {
		return r.State == v1alpha1.NodePaused && l.allowed("batch").IsEmpty()
	})
	run(t, "rm", nodeFile("pods/pinned.yaml"), nodeFile("pods/agent.yaml"))
}
