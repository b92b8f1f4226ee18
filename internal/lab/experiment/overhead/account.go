// Package overhead measures what Kubernetes costs a node: where its CPU time goes, what each pod's
// runtime takes, and how many jobs the same workers finish bare and in pods.
//
// Effort is idle CPU, never the load average. Performance is jobs done in 30 seconds.
package overhead

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// The roles of processes.
const (
	// Workload is what runs in a pod.
	Workload = "workload"
	// Runtime is what each pod has beside its containers: a shim or monitor, and the sandbox's process.
	Runtime = "runtime"
	// Daemon is Kubernetes' and the runtime's own, one for the whole node.
	Daemon = "daemon"
	Other  = "other"
)

var (
	shims   = []string{"containerd-shim", "conmon"}
	daemons = []string{"kubelet", "kube-", "containerd", "crio", "dockerd", "cri-dockerd", "k3s", "rke2", "etcd"}
)

func among(prefixes []string, name string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// process is one at one moment.
type process struct {
	name   string
	parent int
	// started tells it from a later one with its PID.
	started uint64
	// own is its CPU time, and reaped that of the children it has waited for.
	own, reaped time.Duration
	// private is the memory that its end would free, or -1 if that may not be read.
	private int64
	// pod is the UID of the pod whose cgroup it is in. sandbox says that it only holds that pod's namespaces.
	pod     string
	sandbox bool
}

// snapshot is a machine at one moment.
type snapshot struct {
	at time.Time
	// ticks are in any unit, for all CPUs.
	idle, stolen, ticks float64
	cpus                int
	processes           map[int]process
	podNames            map[string]string
}

// Account is where a machine's time went. CPU is in milliseconds a second, so 1000 is one CPU.
// Scripts rely on its JSON; see docs/reference/compatibility.md.
type Account struct {
	Seconds float64 `json:"seconds"`
	CPUs    int     `json:"cpus"`
	// IdlePercent is of all CPUs. StolenPercent is what the hypervisor gave to others.
	IdlePercent   float64   `json:"idle_percent"`
	StolenPercent float64   `json:"stolen_percent"`
	Processes     []Program `json:"processes"`
	Pods          []Pod     `json:"pods"`
	// Unread counts the processes whose memory may not be read.
	Unread int `json:"unread"`

	began, ended time.Time
}

// Program is the processes of one name and role.
type Program struct {
	Name  string  `json:"name"`
	Role  string  `json:"role"`
	Count int     `json:"count"`
	CPU   float64 `json:"cpu_ms_per_second"`
	// ChildrenCPU is that of their children that ended meanwhile: jobs, and probes.
	ChildrenCPU float64 `json:"children_cpu_ms_per_second"`
	Private     int64   `json:"private_bytes"`
}

// Pod is what one pod's runtime costs, beside what its containers use.
type Pod struct {
	UID            string  `json:"uid"`
	Name           string  `json:"name"`
	RuntimeCPU     float64 `json:"runtime_cpu_ms_per_second"`
	RuntimePrivate int64   `json:"runtime_private_bytes"`
	WorkloadCPU    float64 `json:"workload_cpu_ms_per_second"`
}

// CPU is that of all processes in a role.
func (a Account) CPU(role string) (sum float64) {
	for _, p := range a.Processes {
		if p.Role == role {
			sum += p.CPU + p.ChildrenCPU
		}
	}
	return sum
}

// isAlive reports whether a process of an earlier moment is still there.
func (s snapshot) isAlive(pid int, earlier process) bool {
	now, there := s.processes[pid]
	return there && now.started == earlier.started
}

// reapedEarlier gives, for each process, the time that its descendants had used before and took with them.
// The kernel adds a child's whole life to its parent's count when it ends.
func reapedEarlier(before, after snapshot) map[int]time.Duration {
	left := map[int]time.Duration{}
	for pid, p := range before.processes {
		if after.isAlive(pid, p) {
			continue
		}
		heir := p.parent
		for range before.processes { // which ends a loop, should PIDs have been reused while they were read
			ancestor, known := before.processes[heir]
			if !known || after.isAlive(heir, ancestor) {
				break
			}
			heir = ancestor.parent
		}
		left[heir] += p.own + p.reaped
	}
	return left
}

// roleOf also gives the pod. A shim lies outside the cgroup of the pod that its children are in.
func roleOf(p process, childsPod string) (role, pod string) {
	switch {
	case among(shims, p.name):
		return Runtime, cmp.Or(p.pod, childsPod)
	case p.pod != "" && p.sandbox:
		return Runtime, p.pod
	case among(daemons, p.name):
		return Daemon, p.pod
	case p.pod != "":
		return Workload, p.pod
	}
	return Other, ""
}

func account(before, after snapshot) Account {
	seconds, ticks := after.at.Sub(before.at).Seconds(), max(after.ticks-before.ticks, 1e-9)
	a := Account{Seconds: seconds, CPUs: after.cpus, Processes: []Program{}, Pods: []Pod{},
		IdlePercent: 100 * max(0, after.idle-before.idle) / ticks, StolenPercent: 100 * (after.stolen - before.stolen) / ticks}
	rate := func(used time.Duration) float64 { return 1000 * max(0, used).Seconds() / seconds }
	left, childsPod := reapedEarlier(before, after), map[int]string{}
	for _, p := range after.processes {
		childsPod[p.parent] = cmp.Or(p.pod, childsPod[p.parent])
	}
	programs, pods := map[[2]string]Program{}, map[string]Pod{}
	for pid, p := range after.processes {
		if earlier, known := before.processes[pid]; known && after.isAlive(pid, earlier) {
			p.own, p.reaped = p.own-earlier.own, p.reaped-earlier.reaped-left[pid]
		}
		if p.private < 0 {
			a.Unread, p.private = a.Unread+1, 0
		}
		role, uid := roleOf(p, childsPod[pid])
		sum := programs[[2]string{p.name, role}]
		programs[[2]string{p.name, role}] = Program{p.name, role, sum.Count + 1, sum.CPU + rate(p.own), sum.ChildrenCPU + rate(p.reaped), sum.Private + p.private}
		pod := pods[uid]
		if pod.UID, pod.Name = uid, cmp.Or(after.podNames[uid], uid); role == Runtime {
			// A shim's children are the pod's containers and probes.
			pod.RuntimeCPU, pod.RuntimePrivate, p.own = pod.RuntimeCPU+rate(p.own), pod.RuntimePrivate+p.private, 0
		}
		pod.WorkloadCPU += rate(p.own) + rate(p.reaped)
		pods[uid] = pod
	}
	delete(pods, "")
	a.Processes, a.Pods = slices.AppendSeq(a.Processes, maps.Values(programs)), slices.AppendSeq(a.Pods, maps.Values(pods))
	slices.SortFunc(a.Processes, func(a, b Program) int {
		return cmp.Or(cmp.Compare(b.CPU+b.ChildrenCPU, a.CPU+a.ChildrenCPU), cmp.Compare(b.Private, a.Private), cmp.Compare(a.Name+a.Role, b.Name+b.Role))
	})
	slices.SortFunc(a.Pods, func(a, b Pod) int {
		return cmp.Or(cmp.Compare(b.RuntimeCPU, a.RuntimeCPU), cmp.Compare(a.Name, b.Name))
	})
	return a
}
