package ffmpeg

import (
	"os/exec"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"headroom/internal/machine/process"
)

// dieWithParent has the kernel kill the child when the thread that started it ends, even by kill -9.
// A child that is cancelled takes its own along, since it may be a script around ffmpeg.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error {
		descendants := process.Family(cmd.Process.Pid)[1:]
		err := cmd.Process.Kill()
		for _, pid := range descendants {
			if err == nil { // otherwise it had ended, and its number may be another's by now
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		return err
	}
}

// effort sums up a process and its descendants. It is not known where /proc is hidden.
func effort(pid int) (e spent, known bool) {
	for _, pid := range process.Family(pid) {
		proc, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		stat, errStat := proc.Stat()
		counts, errIO := proc.IO()
		if errStat == nil && errIO == nil {
			e.cpu += time.Duration(stat.CPUTime() * float64(time.Second))
			e.bytes += counts.RChar + counts.WChar
			known = true
		}
	}
	return e, known
}
