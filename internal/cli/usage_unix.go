//go:build unix

package cli

import (
	"os"
	"regexp"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func readUsage() usage {
	var own, children syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &own) != nil || syscall.Getrusage(syscall.RUSAGE_CHILDREN, &children) != nil {
		return usage{}
	}
	cpu := func(r syscall.Rusage) float64 { return time.Duration(r.Utime.Nano() + r.Stime.Nano()).Seconds() }
	u := usage{OwnCPU: cpu(own), FFmpegCPU: cpu(children)}
	// On Linux, Maxrss can be the peak of the process that started this one.
	status, _ := os.ReadFile("/proc/self/status")
	if match := peakLine.FindSubmatch(status); match != nil {
		kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
		u.OwnPeak = kilobytes << 10
	} else if runtime.GOOS == "darwin" {
		u.OwnPeak = int64(own.Maxrss) //nolint:unconvert // it is narrower on 32-bit systems
	}
	return u
}
