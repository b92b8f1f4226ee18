//go:build lab && linux

package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"headroom/internal/lab/experiment/overhead"
	"headroom/internal/node/fit"
)

// The lab's kubelet reserves CPU 0 and pins. One pod is held to a fifth of a CPU, and uses it.
func TestFitOnANode(t *testing.T) {
	inside(t, "kube-lab", nodeFile("up"))
	write(t, nodeFile("busy.yaml"), pod("busy", "200m", "200m", "sh", "-c", "while :; do :; done"))
	run(t, "kubectl", "create", "-f", nodeFile("busy.yaml"))
	run(t, "kubectl", "wait", "--for", "condition=Ready", "--timeout", "3m", "pod/busy")

	account := decode[overhead.Account](t, run(t, onNode(headroom, "fit", "overhead", "--duration", "3s", "--json")...))
	if p := account.Pods; len(p) != 1 || p[0].Name != "default/busy" || p[0].RuntimePrivate < 1e5 || p[0].WorkloadCPU <= 0 || p[0].WorkloadCPU > 250 {
		t.Errorf("the pods cost %+v", p)
	}
	runtime := 0
	for _, p := range account.Processes {
		if p.Role == overhead.Runtime {
			runtime += p.Count
		}
	}
	if runtime != 2 {
		t.Errorf("want a shim and a sandbox in %+v", account.Processes)
	}

	proposed := decode[struct {
		Use       fit.Amounts
		Proposals []fit.Proposal
	}](t, run(t, headroom, "fit", "--pod", "pod/busy", "--pods-per-node", "3", "--duration", "25s", "--json"))
	if use, p := proposed.Use, proposed.Proposals[0]; use[fit.CPU] <= 0 || use[fit.CPU] > 250 || use[fit.Memory] <= 0 || p.Least != 3 || p.Most != 3 {
		t.Errorf("got %+v", proposed)
	}

	// With no note, the kubelet has told its settings, and whole-core rules would have told its threads a core.
	write(t, nodeFile("kubelet.conf.d/50-whole.conf"), "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncpuManagerPolicyOptions: {full-pcpus-only: \"true\"}\n")
	run(t, kubeLab, "kubelet", "1", "stop")
	run(t, kubeLab, "kubelet", "1", "start")
	await(t, "a count with nothing assumed", func() bool {
		r := decode[fit.Result](t, run(t, headroom, "fit", "--requests", "cpu=1,memory=64Mi", "--empty", "--json"))
		return len(r.Notes) == 0 && r.Scheduled == cpus(t, read("/sys/devices/system/cpu/online")).Size()-1
	})
}

// The kubelet is the judge of the whole-core rules. Of eight CPUs, halves of two cores are reserved, one on each NUMA node.
func TestFitWholeCores(t *testing.T) {
	inside(t, "vm-lab", vmMark)
	inside(t, "kube-lab", nodeFile("up"))
	settings := nodeFile("kubelet.yaml")
	write(t, settings, read(settings)+"\ncpuManagerPolicy: static\nreservedSystemCPUs: \"0,4\"\ntopologyManagerPolicy: restricted\ncpuManagerPolicyOptions: {full-pcpus-only: \"true\"}\n")
	write(t, nodeFile("node.yaml"), "{kind: Node, metadata: {name: node1}, status: {capacity: {cpu: 8, memory: 64Gi}}}")
	run(t, kubeLab, "kubelet", "1", "stop")
	run(t, onNode("rm", "/var/lib/kubelet/cpu_manager_state")...)
	run(t, kubeLab, "kubelet", "1", "start", "--v=2")
	// Nothing may be admitted before the last size, as that would take CPUs from it.
	for _, size := range []string{"3", "4", "2"} {
		r := decode[fit.Result](t, run(t, headroom, "fit", settings, nodeFile("node.yaml"), "--sysroot", "/", "--requests", "cpu="+size+",memory=256Mi", "--json"))
		admitted := 0
		for i := range r.Scheduled {
			name := fmt.Sprintf("cpus%s-%d", size, i)
			write(t, nodeFile("draft"), pod(name, size, size, "sleep", "3600"))
			run(t, "mv", nodeFile("draft"), nodeFile("pods/"+name+".yaml"))
			await(t, "the kubelet to judge "+name, func() bool {
				if logs, _ := filepath.Glob(nodeFile("log/pods/default_" + name + "-node1_*")); len(logs) > 0 {
					admitted++
					return true
				}
				return regexp.MustCompile(`Pod admission denied.*default/` + name).MatchString(read(filepath.Join(os.Getenv("LAB"), "log", "node1.kubelet")))
			})
		}
		if t.Logf("%s CPUs: %d scheduled, %d admitted, by %v", size, r.Scheduled, admitted, r.Nodes[0].Binds); admitted != r.Fits || r.Fits == r.Scheduled {
			t.Errorf("fit counts %d", r.Fits)
		}
	}
}
