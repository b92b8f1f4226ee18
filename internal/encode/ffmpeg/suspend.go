package ffmpeg

import (
	"context"
	"time"
)

// suspendedSince reports whether a runner has made a process wait for one of higher priority. No such wait is a stall.
func suspendedSince(runner Runner, since time.Time) bool {
	pooled, ok := runner.(interface{ SuspendedSince(time.Time) bool })
	return ok && pooled.SuspendedSince(since)
}

// outlasts reports whether a context has outlasted a whole timeout in which the tool's processes were not suspended.
func (t Tool) outlasts(ctx context.Context, timeout time.Duration) bool {
	for {
		began := time.Now()
		select {
		case <-ctx.Done():
			return false
		case <-time.After(timeout):
		}
		if !suspendedSince(t.Home, began) {
			return true
		}
	}
}
