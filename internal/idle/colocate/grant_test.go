package colocate

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/api/v1alpha1"
	"headroom/internal/machine/topology"
	"headroom/test/testenv"
)

var machines = []topology.Machine{flat(1), flat(2), paired(2), paired(8), flat(16)}

var feedback = v1alpha1.CPUPolicy{Mode: v1alpha1.Feedback, BusyCorePercent: 30, Budget: v1alpha1.Budget{RunQueueDelayMicros: 200}}

func TestNoGrantHasAQuotaUnasked(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		policy := feedback
		policy.Mode = rapid.SampledFrom([]v1alpha1.SuppressionMode{v1alpha1.Feedback, v1alpha1.Threshold}).Draw(t, "mode")
		policy.ThresholdPercent = rapid.Int32Range(1, 100).Draw(t, "percent")
		p := newPlant(rapid.SampledFrom(machines).Draw(t, "machine"), policy, 0)
		for range 4 {
			use, delay := rapid.Float64Range(0, 1).Draw(t, "use"), time.Duration(rapid.IntRange(0, 600).Draw(t, "delay"))*time.Microsecond
			p.service, p.contend = func(int) float64 { return use }, func(float64) Contention { return Contention{RunQueueDelay: delay} }
			for range 20 {
				p.run(Tick)
				if least := p.Grant.Least(policy); p.Grant.Quota != 0 || least.Quota != 0 || least.CPUs.Size() != 1 {
					t.Fatalf("granted %+v, and at the least %+v", p.Grant, least)
				}
			}
		}
	})
}

func TestWorkThatHurtsFromItsLastCPUIsEvicted(t *testing.T) {
	eviction := v1alpha1.EvictionPolicy{MemoryPercent: 90, StarvedPercent: 10, StarvedSeconds: 300}
	small := []Candidate{{Demand: Demand{Own: Amounts{CPU: 10}}}}
	for _, machine := range machines {
		p := newPlant(machine, feedback, 0.1)
		if p.run(30 * time.Second); !p.Grant.CPUs.Equals(p.shared) || p.Reason != Nothing {
			t.Errorf("%s: beside a service that does not wait, granted %+v, because %s", p.shared, p.Grant, p.Reason)
		}
		p.contend = func(float64) Contention { return Contention{RunQueueDelay: time.Millisecond} }
		if p.run(4 * time.Second); p.Grant.CPUs.Size() != 1 || p.Reason != RunQueueDelay {
			t.Errorf("%s: beside one that waits, granted %+v, because %s", p.shared, p.Grant, p.Reason)
		}
		var starved time.Duration
		for range 310 {
			p.run(time.Second)
			starved = Starvation(starved, eviction, small, p.Due(), time.Second)
		}
		if got := Evictions(eviction, small, nil, p.Due(), starved); len(got) != 1 {
			t.Errorf("%s: starved for %v under a limit of %.2f, and not evicted", p.shared, starved, p.Limit)
		}
	}
}

func TestTheLastCPUIsNotTheServices(t *testing.T) {
	p := newPlant(flat(4), feedback, 0)
	p.contend = func(float64) Contention { return Contention{RunQueueDelay: time.Millisecond} }
	p.run(10 * time.Second)
	taken := p.Grant.CPUs
	p.service = func(cpu int) float64 { return map[bool]float64{true: 0.6}[taken.Contains(cpu)] }
	if p.run(2 * time.Second); taken.Size() != 1 || p.Grant.CPUs.Size() != 1 || p.Grant.CPUs.Equals(taken) {
		t.Errorf("granted %v, and then, with a service there, %v", taken, p.Grant.CPUs)
	}
}
