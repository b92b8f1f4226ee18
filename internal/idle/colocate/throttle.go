package colocate

import (
	"math"
	"math/bits"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/api/v1alpha1"
	"headroom/internal/machine/topology"
)

// Floor is the lowest limit, and so the least quota. Stopped altogether, best-effort work could hold a lock
// in the kernel that a service needs, and could neither answer a probe nor end.
const Floor = 0.02

const (
	// cooldown is how long after backing off nothing is given back.
	cooldown = 3 * time.Second
	// rampRate is the part of the CPUs that is given back in a second, and probing that above the last level that hurt.
	rampRate, probeRate = 0.05, 0.02
	// initialBackoff is how long a level that hurt is kept clear of. It doubles each time that going back there hurts again.
	initialBackoff, maxBackoff = 30 * time.Second, 16 * time.Minute
)

// Rules are what a throttle keeps to.
type Rules struct {
	v1alpha1.CPUPolicy
	Machine topology.Machine
	// Apart says that best-effort work does not give way on a CPU that it shares, so it has to leave the services whole ones.
	Apart bool
}

// Throttle is the limit on best-effort work. The zero value has had no reading.
type Throttle struct {
	// Limit is the CPUs that it may use, and Grant how it is held to that.
	Limit  float64
	Grant  Grant
	Reason Reason
	// Service and BestEffort are the recent use of the shared CPUs.
	Service, BestEffort float64

	trend trend
	// clock is the time of the readings so far. The other times are on it.
	clock, cooldownEnd, probeAt time.Duration
	// breaches has a bit for each of the last ticks, set where a budget was exceeded.
	breaches uint8
	// ceiling is the use at which a budget, named by hurt, was last exceeded.
	ceiling float64
	hurt    Reason
	backoff time.Duration
	// unthrottled is how long feedback has held nothing back.
	unthrottled time.Duration
	// avoided is the cores that the services keep busy.
	avoided cpuset.CPUSet
}

// Next takes a reading. The limit falls at once, and rises slowly.
func (t Throttle) Next(rules Rules, r Reading) Throttle {
	first, all := t.clock == 0, float64(r.Shared.Size())
	t.clock += r.Elapsed
	var jumped bool
	t.trend, jumped = t.trend.next(r.ServiceUse(t.Grant.CPUs), r)
	t.Service, t.BestEffort = max(0, sum(t.trend.slow, r.Shared)), follow(t.BestEffort, r.BestEffort, r.Elapsed, fastLag)
	if first {
		// Work that an earlier agent held back gets no more for the restart.
		if t.Limit, t.BestEffort = all, r.BestEffort; r.Occupied {
			t.Limit = r.BestEffort
		}
	}
	var target float64
	growth := rampRate
	switch {
	case rules.Apart:
		target, t.Reason = all-math.Ceil(1.5*t.Service-0.15), BusyCores
	case rules.Mode == v1alpha1.Threshold:
		target, t.Reason = share(rules.ThresholdPercent)*all-t.Service, AtThreshold
	default:
		target, growth = t.feedback(rules.Budget, r)
	}
	if target = min(max(Floor, target), all); jumped && target < t.Limit {
		t.cooldownEnd = t.clock + cooldown
	}
	if t.clock >= t.cooldownEnd {
		t.Limit += growth * all * r.Elapsed.Seconds()
	}
	if t.Limit = max(Floor, min(t.Limit, target)); t.Limit < target-0.05*all && t.clock >= t.cooldownEnd {
		t.Reason = Returning
	}
	t.place(rules, r.Shared)
	if t.unthrottled += r.Elapsed; t.Reason != Nothing && t.Reason != BusyCores {
		t.unthrottled = 0
	}
	return t
}

// Due is the CPUs that starvation is judged by. Where the limit is at its lowest and no quota holds the work to it,
// nothing is due: eviction is then the only relief for the services, however little a pod has asked for.
func (t Throttle) Due() float64 {
	if t.Limit <= Floor && t.Grant.Quota == 0 {
		return 0
	}
	return t.Limit
}

// feedback halves the limit on a breach, and gives the level to return to and the pace.
func (t *Throttle) feedback(budget v1alpha1.Budget, r Reading) (target, growth float64) {
	all, exceeded := float64(r.Shared.Size()), Exceeded(budget, r.Service)
	if t.breaches <<= 1; exceeded != Nothing {
		t.breaches |= 1
	}
	// One slow tick is as likely the kubelet's doing. Three of four are not.
	if bits.OnesCount8(t.breaches&0b1111) >= 3 {
		used := min(t.Limit, t.BestEffort)
		if !r.Occupied {
			used = t.Limit
		}
		switch {
		case t.clock < t.probeAt:
			// The wait is not put off, or a service that stumbles by itself now and then would keep it waiting for good.
		case t.hurt == "" || t.unthrottled >= initialBackoff:
			t.backoff, t.probeAt = initialBackoff, t.clock+initialBackoff
		default:
			t.backoff = min(2*t.backoff, maxBackoff)
			t.probeAt = t.clock + t.backoff
		}
		t.Limit, t.ceiling, t.hurt, t.breaches, t.cooldownEnd = used/2, used, exceeded, 0, t.clock+cooldown
	}
	switch t.Reason = t.hurt; {
	case t.hurt == "":
		t.Reason = Nothing
		return all, rampRate
	case t.clock < t.probeAt:
		return 0.75 * t.ceiling, rampRate
	}
	return all, probeRate
}

// Exceeded names the part of a budget that a service's contention is beyond, or Nothing.
func Exceeded(budget v1alpha1.Budget, s Contention) Reason {
	micros := func(n int32) time.Duration { return time.Duration(n) * time.Microsecond }
	switch {
	case budget.Probe != nil && s.ProbeLatency > micros(budget.Probe.LatencyMicros):
		return ProbeLatency
	case budget.RunQueueDelayMicros > 0 && s.RunQueueDelay > micros(budget.RunQueueDelayMicros):
		return RunQueueDelay
	case budget.PressurePercent > 0 && s.Pressure > share(budget.PressurePercent):
		return Pressure
	}
	return Nothing
}
