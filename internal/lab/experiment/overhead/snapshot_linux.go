package overhead

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"headroom/internal/machine/cgroup"
	family "headroom/internal/machine/process"
)

// clocks reads the counters alone, which is quick. Reading memory takes CPU time from what is being measured.
func clocks() (snapshot, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return snapshot{}, err
	}
	all, listErr := proc.AllProcs()
	machine, err := proc.Stat()
	if err = cmp.Or(listErr, err); err != nil {
		return snapshot{}, fmt.Errorf("cannot read /proc: %w", err)
	}
	t := machine.CPUTotal
	s := snapshot{at: time.Now(), idle: t.Idle + t.Iowait, stolen: t.Steal, cpus: len(machine.CPU), processes: map[int]process{},
		ticks: t.User + t.Nice + t.System + t.Idle + t.Iowait + t.IRQ + t.SoftIRQ + t.Steal}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil { // or else it has just ended
			name := stat.Comm
			if stat.Flags&kernelThread != 0 {
				name = "kernel threads"
			}
			own, reaped := family.Times(stat)
			s.processes[p.PID] = process{name: name, parent: stat.PPID, started: stat.Starttime, own: own, reaped: reaped}
		}
	}
	return s, nil
}

// kernelThread is the flag PF_KTHREAD.
const kernelThread = 0x200000

// describe adds each process's private memory and pod.
func (s *snapshot) describe() {
	s.podNames = map[string]string{}
	logs, _ := os.ReadDir("/var/log/pods")
	for _, dir := range logs {
		if parts := strings.Split(dir.Name(), "_"); len(parts) == 3 {
			s.podNames[parts[2]] = parts[0] + "/" + parts[1]
		}
	}
	for pid, p := range s.processes {
		self, err := procfs.NewProc(pid)
		if err != nil || p.name == "kernel threads" {
			continue
		}
		if maps, err := self.ProcSMapsRollup(); err == nil {
			p.private = int64(maps.PrivateClean + maps.PrivateDirty)
		} else if errors.Is(err, os.ErrPermission) {
			p.private = -1
		}
		if p.pod = cgroup.Of("/", pid).Pod.UID; p.pod != "" {
			p.sandbox = p.name == "pause" || holdsSandbox(self, p.parent)
		}
		s.processes[pid] = p
	}
}

// holdsSandbox reports whether a process is in the container that its shim is named after.
func holdsSandbox(p procfs.Proc, parent int) bool {
	shim, err := procfs.NewProc(parent)
	if err != nil {
		return false
	}
	args, _ := shim.CmdLine()
	groups, _ := p.Cgroups()
	at := slices.Index(args, "-id") + 1
	return at > 0 && at < len(args) && among(shims, path.Base(args[0])) &&
		slices.ContainsFunc(groups, func(g procfs.Cgroup) bool { return strings.Contains(g.Path, args[at]) })
}
