package ffmpeg

import (
	"context"
	"time"
)

// spent is what a process has used so far: CPU time, and bytes read and written.
type spent struct {
	cpu   time.Duration
	bytes uint64
}

// spinning is how many times its patience a process may compute without reading or writing a byte.
// The slowest presets take minutes over one large frame.
const spinning = 15

// watch calls hung if a process does nothing for as long as the patience, or spins.
// It counts its own looks, not the time, so a laptop that sleeps or a job that is stopped is not taken for hung.
func watch(ctx context.Context, runner Runner, pid int, patience time.Duration, hung func()) {
	const looks = 4
	var before spent
	for idle, silent := 0, 0; idle < looks && silent < looks*spinning; idle, silent = idle+1, silent+1 {
		began := time.Now()
		select {
		case <-ctx.Done():
			return
		case <-time.After(patience / looks):
		}
		now, known := effort(pid)
		switch {
		case !known || now.bytes != before.bytes || suspendedSince(runner, began):
			idle, silent = -1, -1
		case (now.cpu - before.cpu).Abs() > patience/looks/500: // a deadlocked ffmpeg still wakes for its timers
			idle = -1
		}
		before = now
	}
	hung()
}
