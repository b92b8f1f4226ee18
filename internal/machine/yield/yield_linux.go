package yield

import (
	"errors"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Thread makes a thread, and those that it starts from now on, give way to all others. One that has ended is no error.
func Thread(tid int) error {
	const whoProcess, idleDisk = 1, 3 << 13
	// The idle class ignores the niceness, but /proc/stat goes by it, and so tells on which CPUs such threads run.
	_ = unix.Setpriority(unix.PRIO_PROCESS, tid, 19)
	_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, whoProcess, uintptr(tid), idleDisk)
	// This comes last, since a worker takes it for the sign that it may start.
	err := unix.SchedSetAttr(tid, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: 19}, 0)
	if errors.Is(err, unix.ESRCH) {
		return nil
	}
	return os.NewSyscallError("sched_setattr", err)
}

// Yields reports whether a thread is in the idle class.
func Yields(tid int) bool {
	policy, _, errno := unix.RawSyscall(unix.SYS_SCHED_GETSCHEDULER, uintptr(tid), 0, 0)
	return errno == 0 && policy == unix.SCHED_IDLE
}

// Self makes every thread of this process give way.
func Self() error { return Process(os.Getpid()) }

// Process makes every thread of a process give way.
func Process(pid int) error { return everyThread(pid, Thread) }

// Defer lets any thread that wakes go before this process's, which yet keep their weight, and so cannot be starved.
// From Linux 6.12 the thread that asks for the shorter slice goes first; older kernels ignore the request.
func Defer() error {
	return everyThread(os.Getpid(), func(tid int) error {
		attr, err := unix.SchedGetAttr(tid, 0)
		if err == nil {
			attr.Runtime = uint64(20 * time.Millisecond)
			err = unix.SchedSetAttr(tid, attr, 0)
		}
		if errors.Is(err, unix.ESRCH) {
			return nil
		}
		return os.NewSyscallError("sched_setattr", err)
	})
}

func everyThread(pid int, set func(tid int) error) error {
	// A thread that starts meanwhile takes after one that may not have been reached yet.
	for done, more := map[string]bool{}, true; more; {
		threads, err := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/task")
		if more = false; err != nil {
			return err
		}
		for _, thread := range threads {
			if tid, _ := strconv.Atoi(thread.Name()); !done[thread.Name()] {
				if err := set(tid); err != nil {
					return err
				}
				done[thread.Name()], more = true, true
			}
		}
	}
	return nil
}
