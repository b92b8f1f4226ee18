//go:build unix && !linux

package yield

import "syscall"

// Self gives this process, and those that it starts, the lowest priority.
func Self() error { return syscall.Setpriority(syscall.PRIO_PROCESS, 0, 19) }
