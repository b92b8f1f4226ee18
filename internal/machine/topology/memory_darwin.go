package topology

import "golang.org/x/sys/unix"

// AvailableMemory is two thirds of the machine's memory, or 0 if unknown. macOS keeps next to none free.
func AvailableMemory() int64 {
	total, _ := unix.SysctlUint64("hw.memsize")
	return int64(total) / 3 * 2
}
