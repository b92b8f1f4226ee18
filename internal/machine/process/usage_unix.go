//go:build unix

package process

import (
	"os"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// Used reads the Usage.
func Used() Usage {
	var own, children syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &own) != nil || syscall.Getrusage(syscall.RUSAGE_CHILDREN, &children) != nil {
		return Usage{}
	}
	cpu := func(r syscall.Rusage) time.Duration { return time.Duration(r.Utime.Nano() + r.Stime.Nano()) }
	u := Usage{CPU: cpu(own), ChildrenCPU: cpu(children)}
	// On Linux, Maxrss can be the peak of the process that started this one.
	status, _ := os.ReadFile("/proc/self/status")
	if match := peakLine.FindSubmatch(status); match != nil {
		kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
		u.PeakBytes = kilobytes << 10
	} else if runtime.GOOS == "darwin" {
		u.PeakBytes = int64(own.Maxrss) //nolint:unconvert // it is narrower on 32-bit systems
	}
	return u
}
