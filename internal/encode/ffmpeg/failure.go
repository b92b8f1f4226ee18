package ffmpeg

import (
	"cmp"
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// Error is the failure of a process.
type Error struct {
	Program, Words string
	Cause          Cause
}

func (e *Error) Error() string { return e.Program + ": " + e.Words }

// Cause is the kind of a failure, as far as it tells what to do next.
type Cause int

// The causes.
const (
	// Declined is any failure that the process reported itself, and that is none of the others.
	Declined Cause = iota
	Crashed
	Hung
	// OutOfMemory includes any SIGKILL from outside, which is how the kernel ends a process for memory.
	OutOfMemory
	DiskFull
)

var (
	diskFull = regexp.MustCompile(`No space left on device|[Qq]uota exceeded`)
	noMemory = regexp.MustCompile(`Cannot allocate memory|malloc of size \d+ failed|[Ff]ailed to allocate|insufficient resources`)
	chatter  = regexp.MustCompile(`\[(info|warn|warning)\]|Last message repeated|^encoded \d+ frames|Conversion failed`)
	clutter  = regexp.MustCompile(` @ (?:0x)?[0-9a-fA-F]+(\])|\[(?:info|warning|error|fatal)\] `)
)

var fatal = []syscall.Signal{syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGILL, syscall.SIGFPE}

func diagnose(err error, log string) Cause {
	var signal syscall.Signal
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
			signal = status.Signal()
		} else if reported := syscall.Signal(exit.ExitCode() - 128); slices.Contains(fatal, reported) { // by a wrapper script
			signal = reported
		} else if exit.ExitCode() == 255 && !strings.Contains(log, "[error]") && !strings.Contains(log, "[fatal]") { // ffmpeg caught one
			signal = syscall.SIGTERM
		}
	}
	switch {
	case diskFull.MatchString(log):
		return DiskFull
	case signal == syscall.SIGKILL || noMemory.MatchString(log):
		return OutOfMemory
	case signal != 0:
		return Crashed
	}
	return Declined
}

// explain makes one line of the first complaints in a log: the later ones only follow from them.
func explain(err error, log string) string {
	var lines []string
	for line := range strings.Lines(log) {
		if words := tidy(line); words != "" && !chatter.MatchString(line) && !slices.Contains(lines, words) && len(lines) < 3 {
			lines = append(lines, words)
		}
	}
	if err != nil && (len(lines) == 0 || strings.HasPrefix(err.Error(), "signal")) {
		lines = append(lines, err.Error())
	}
	return cmp.Or(strings.Join(lines, "; "), "no message")
}

// tidy takes the level and the addresses out of a line of the log.
func tidy(line string) string {
	return strings.TrimRight(clutter.ReplaceAllString(strings.TrimSpace(line), "$1"), ".")
}

// excerpt keeps the first 64 KiB written to it, and the last 4 KiB.
type excerpt struct{ head, tail []byte }

func (e *excerpt) Write(p []byte) (int, error) {
	room := min(len(p), 64<<10-len(e.head))
	e.head, e.tail = append(e.head, p[:room]...), append(e.tail, p[room:]...)
	e.tail = e.tail[max(0, len(e.tail)-4<<10):]
	return len(p), nil
}

func (e *excerpt) String() string { return string(e.head) + string(e.tail) }
