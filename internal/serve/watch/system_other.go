//go:build !linux && !darwin

package watch

import (
	"io/fs"
	"time"
)

const mostWatched = 0

// Windows gives neither in a listing. There, a copy that is not complete is known by its writer.
func changeTime(fs.FileInfo) int64 { return 0 }

func inodeOf(fs.FileInfo) uint64 { return 0 }

func cpuTime(work func()) time.Duration {
	started := time.Now()
	work()
	return time.Since(started)
}
