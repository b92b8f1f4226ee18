package runner

import "headroom/internal/machine/cputime"

// followCPUs gives the function that tells, by each CPU's number, the part of the time since its last call that was busy.
// Where /proc is hidden, that is not known.
func followCPUs() func() []float64 {
	cpus, err := cputime.OpenCPUs()
	return func() (busy []float64) {
		if err == nil {
			_, busy, _, _ = cpus.Next()
		}
		return busy
	}
}
