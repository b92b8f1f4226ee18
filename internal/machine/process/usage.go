package process

import "time"

// Usage is what this process has cost so far. A figure that the system does not give is 0.
type Usage struct {
	// ChildrenCPU is that of the children that have ended.
	CPU, ChildrenCPU time.Duration
	PeakBytes        int64
}
