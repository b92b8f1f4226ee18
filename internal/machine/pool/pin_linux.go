package pool

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
	"k8s.io/utils/cpuset"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
)

// Pins reports whether this system can pin a process to CPUs.
const Pins = true

// Allowed reads the main thread's affinity, so no worker may borrow that thread.
func init() { runtime.LockOSThread() }

// mask has room for the most CPUs that a kernel can be built for.
type mask [8192 / strconv.IntSize]uint

func maskOf(bits ...int) *mask {
	var m mask
	for _, bit := range bits {
		m[bit/strconv.IntSize] |= 1 << (bit % strconv.IntSize)
	}
	return &m
}

// Allowed is the CPUs that the process may use now, by its affinity and its cpuset.
func Allowed() cpuset.CPUSet {
	var m mask
	_, _, errno := unix.RawSyscall(unix.SYS_SCHED_GETAFFINITY, uintptr(os.Getpid()), unsafe.Sizeof(m), uintptr(unsafe.Pointer(&m)))
	if errno != 0 {
		return FirstCPUs(runtime.NumCPU())
	}
	var ids []int
	for id := range len(m) * strconv.IntSize {
		if m[id/strconv.IntSize]>>(id%strconv.IntSize)&1 == 1 {
			ids = append(ids, id)
		}
	}
	return cpuset.New(ids...)
}

// placeThread sets what a child of this thread inherits. Each step may be refused, as containerd's
// default seccomp profile refuses set_mempolicy, and none is needed for a right result.
func placeThread(slot placement.Slot) {
	pinThread(0, slot.CPUs)
	if slot.Node != topology.None {
		// A preference, not a binding: a full node then costs speed, not the process.
		const preferred, mostNodes = 1, 1024
		_, _, _ = unix.RawSyscall(unix.SYS_SET_MEMPOLICY, preferred, uintptr(unsafe.Pointer(maskOf(slot.Node))), mostNodes)
	}
	// Run as root, SVT-AV1 takes real-time priority 99, and would shut all else out of its CPUs.
	_ = unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_NICE, 0, 0, 0)
}

func pinThread(tid int, cpus cpuset.CPUSet) {
	m := maskOf(cpus.UnsortedList()...)
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_SETAFFINITY, uintptr(tid), unsafe.Sizeof(*m), uintptr(unsafe.Pointer(m)))
}

// Pin keeps every thread of a process to some CPUs.
func Pin(pid int, cpus cpuset.CPUSet) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		if tid, err := strconv.Atoi(thread.Name()); err == nil {
			pinThread(tid, cpus)
		}
	}
}
