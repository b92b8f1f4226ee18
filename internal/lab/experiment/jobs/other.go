//go:build !linux

package jobs

import (
	"math"
	"os"
	"os/exec"
	"time"

	"headroom/internal/lab/experiment/record"
)

func readProcessTree(int) (map[int]thread, int64) { return nil, 0 }
func treeCPUSeconds(int) float64                  { return math.NaN() }
func interruptFirst(*exec.Cmd)                    {}
func peakRSS(*os.ProcessState) int64              { return 0 }

func watchCPUs(time.Time, bool) func() record.Timeline {
	return func() record.Timeline { return nil }
}
