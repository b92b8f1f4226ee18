package colocate

import (
	"math"
	"time"

	"k8s.io/utils/cpuset"
)

// Tick is how often the CPUs are read. Two ticks show a rise in load, so a limit falls well within a second.
const Tick = 250 * time.Millisecond

// Reading is what the CPUs did over one tick.
type Reading struct {
	Elapsed time.Duration
	// Shared is the CPUs that no pod has to itself.
	Shared cpuset.CPUSet
	// Busy and Niced hold, by a CPU's number, the part of the time that it worked, and that it ran niced threads.
	Busy, Niced []float64
	// BestEffort is the CPUs that best-effort work used.
	BestEffort float64
	// Occupied says that there is best-effort work.
	Occupied bool
	Service  Contention
}

// Contention is the worst that a busy service met with in a tick.
type Contention struct {
	RunQueueDelay time.Duration
	// Pressure is the part of the time in which it had a thread waiting.
	Pressure float64
	// ProbeLatency is 0 where there was no probe.
	ProbeLatency time.Duration
}

// ServiceUse gives each CPU's use by all but best-effort work. Cgroup v2 does not count by CPU, so best-effort
// work's total is shared out as the niced time is. The kernel samples that, and one value can be below zero;
// it is left so, for averages to come out right.
func (r Reading) ServiceUse(allowed cpuset.CPUSet) []float64 {
	if allowed = allowed.Intersection(r.Shared); allowed.IsEmpty() {
		allowed = r.Shared
	}
	weights := r.Niced
	if sum(weights, allowed) < r.BestEffort/2 { // it is not niced yet, or is mostly in the kernel
		weights = r.Busy
	}
	service, total := append([]float64(nil), r.Busy...), sum(weights, allowed)
	for cpu := range service {
		if total > 0 && allowed.Contains(cpu) {
			service[cpu] -= r.BestEffort * weights[cpu] / total
		}
	}
	return service
}

// Use is the shared CPUs' use by the services, and what was left idle.
func (r Reading) Use() (service, idle float64) {
	busy := sum(r.Busy, r.Shared)
	return busy - r.BestEffort, float64(r.Shared.Size()) - busy
}

// trend follows the services' use of each CPU. It rises at once with a real rise, and otherwise moves slowly.
type trend struct {
	fast, slow []float64
	// rising is how much longer it follows any rise at once, since a jump is seen before its end.
	rising time.Duration
}

const (
	fastLag = 300 * time.Millisecond
	slowLag = 3 * time.Second
)

// next also reports whether the use has jumped.
func (t trend) next(use []float64, r Reading) (_ trend, jumped bool) {
	if len(t.slow) != len(use) {
		return trend{fast: use, slow: use}, false
	}
	next := trend{make([]float64, len(use)), make([]float64, len(use)), max(0, t.rising-r.Elapsed)}
	for cpu, now := range use {
		next.fast[cpu], next.slow[cpu] = follow(t.fast[cpu], now, r.Elapsed, fastLag), follow(t.slow[cpu], now, r.Elapsed, slowLag)
	}
	// /proc/stat counts hundredths of a second, so a tick's reading is good to 4% of a CPU.
	rise := sum(next.fast, r.Shared) - sum(next.slow, r.Shared)
	if jumped = rise > max(0.1, 0.04*float64(r.Shared.Size())); jumped {
		next.rising = 4 * fastLag
	}
	if rise > 0 && next.rising > 0 {
		next.slow = next.fast
	}
	return next, jumped
}

func follow(average, now float64, elapsed, lag time.Duration) float64 {
	return now + (average-now)*math.Exp(-float64(elapsed)/float64(lag))
}

func sum(values []float64, cpus cpuset.CPUSet) (total float64) {
	for cpu, value := range values {
		if cpus.Contains(cpu) {
			total += value
		}
	}
	return total
}
