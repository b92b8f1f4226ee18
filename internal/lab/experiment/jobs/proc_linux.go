package jobs

import (
	"math"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/machine/pool"
	family "headroom/internal/machine/process"
)

// readProcessTree gives the threads of a process and of its descendants, and the sum of their peaks of resident memory.
func readProcessTree(pid int) (threads map[int]thread, memory int64) {
	threads = map[int]thread{}
	for _, member := range family.Family(pid) {
		if proc, err := procfs.NewProc(member); err == nil {
			status, _ := proc.NewStatus() // of one that has just ended, it is empty
			memory += int64(status.VmHWM)
		}
		tasks, _ := procfs.AllThreads(member)
		for _, task := range tasks {
			if stat, err := task.Stat(); err == nil {
				threads[task.PID] = thread{stat.CPUTime(), int(stat.Processor)}
			}
		}
	}
	return threads, memory
}

func treeCPUSeconds(pid int) float64 {
	_, total := family.FamilyTime(pid)
	return total.Seconds()
}

// interruptFirst has a cancelled command sent SIGINT, and killed only after its WaitDelay.
func interruptFirst(cmd *exec.Cmd) {
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
}

// peakRSS is 0 where the kernel's figure may be that of this process, whose memory a child shares until its exec.
func peakRSS(state *os.ProcessState) int64 {
	var own syscall.Rusage
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok && syscall.Getrusage(syscall.RUSAGE_SELF, &own) == nil && usage.Maxrss > own.Maxrss {
		return int64(usage.Maxrss) << 10 //nolint:unconvert // it is narrower on 32-bit systems
	}
	return 0
}

// watchCPUs samples the whole node's CPUs, or those that this process may use, until the function returned is first called.
func watchCPUs(start time.Time, wholeNode bool) func() record.Timeline {
	allowed := pool.Allowed()
	proc, _ := procfs.NewDefaultFS()
	read := func() (busy, all float64) {
		stat, _ := proc.Stat()
		for id, c := range stat.CPU {
			if wholeNode || allowed.Contains(int(id)) {
				work := c.User + c.Nice + c.System + c.IRQ + c.SoftIRQ + c.Steal
				busy, all = busy+work, all+work+c.Idle+c.Iowait
			}
		}
		return busy, all
	}
	var timeline record.Timeline
	busy, all := read()
	sample := func() {
		// The counts move in hundredths of a second.
		if nowBusy, nowAll := read(); nowAll > all+0.005 {
			timeline = append(timeline, record.Sample{Until: time.Since(start).Seconds(), Busy: math.Max(0, math.Min(100, 100*(nowBusy-busy)/(nowAll-all)))})
			busy, all = nowBusy, nowAll
		}
	}
	stop := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(max(200*time.Millisecond, time.Since(start)/1000)):
				sample()
			case <-stop:
				return
			}
		}
	}()
	return sync.OnceValue(func() record.Timeline {
		stop <- struct{}{}
		sample()
		return timeline
	})
}
