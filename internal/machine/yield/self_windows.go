package yield

import "golang.org/x/sys/windows"

// Self gives this process, and those that it starts, the lowest priority.
func Self() error {
	return windows.SetPriorityClass(windows.CurrentProcess(), windows.IDLE_PRIORITY_CLASS)
}
