//go:build unix

package experiment

import (
	"cmp"
	"os/exec"
	"syscall"
)

// group is a process group that can be stopped as one. An idle process leads it, so that it exists
// before its first member and after its last.
type group struct{ leader *exec.Cmd }

func newGroup() (*group, error) {
	leader := exec.Command("cat")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := leader.StdinPipe(); err != nil {
		return nil, err
	}
	return &group{leader}, leader.Start()
}

func (g *group) add(cmd *exec.Cmd) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, g.leader.Process.Pid
}

func (g *group) pause()  { g.signal(syscall.SIGSTOP) }
func (g *group) resume() { g.signal(syscall.SIGCONT) }

func (g *group) close() {
	g.signal(syscall.SIGKILL)
	_ = g.leader.Wait() // it reports the kill
}

// signal cannot fail while the leader has not been waited for.
func (g *group) signal(s syscall.Signal) { _ = syscall.Kill(-g.leader.Process.Pid, s) }
