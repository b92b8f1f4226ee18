package colocate

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"headroom/api/v1alpha1"
	"headroom/internal/machine/topology"
	"headroom/test/testenv"
	"headroom/test/topologytest"
)

// plant is a machine on which best-effort work takes all that it is granted and the services leave.
type plant struct {
	Rules
	Throttle
	shared  cpuset.CPUSet
	service func(cpu int) float64
	// contend gives what the services meet with beside so much best-effort work.
	contend func(bestEffort float64) Contention
	noise   *rand.Rand
	// busy is the last tick's part of the shared CPUs, and turns counts the changes of direction in the grant's size.
	busy, direction float64
	turns           int
}

func newPlant(machine topology.Machine, policy v1alpha1.CPUPolicy, service float64) *plant {
	return &plant{
		Rules: Rules{CPUPolicy: policy, Machine: machine}, shared: machine.Online(), noise: rand.New(rand.NewPCG(1, 2)),
		service: func(int) float64 { return service }, contend: func(float64) Contention { return Contention{} },
	}
}

func flat(cpus int) topology.Machine {
	ids := make([]int, cpus)
	for i := range ids {
		ids[i] = i
	}
	return topology.Flat(cpuset.New(ids...))
}

// paired has CPUs 2n and 2n+1 on one core.
func paired(cpus int) topology.Machine {
	m := flat(cpus)
	for i := range m.CPUs {
		m.CPUs[i].Core = i &^ 1
	}
	return m
}

func (p *plant) run(length time.Duration) {
	for range length / Tick {
		size := p.Machine.CPUs[len(p.Machine.CPUs)-1].ID + 1
		r := Reading{Elapsed: Tick, Shared: p.shared, Busy: make([]float64, size), Niced: make([]float64, size), Occupied: p.clock > 0}
		for _, cpu := range p.Machine.CPUs {
			if r.Busy[cpu.ID] = p.service(cpu.ID); p.Grant.CPUs.Contains(cpu.ID) {
				r.Niced[cpu.ID] = min(1-r.Busy[cpu.ID], p.Grant.Size())
			}
			r.Busy[cpu.ID], r.BestEffort = r.Busy[cpu.ID]+r.Niced[cpu.ID], r.BestEffort+r.Niced[cpu.ID]
		}
		p.busy, r.Service = sum(r.Busy, p.shared)/float64(p.shared.Size()), p.contend(r.BestEffort)
		for cpu := range r.Busy {
			r.Busy[cpu] += 0.08 * (p.noise.Float64() - 0.5) // /proc/stat's rounding
		}
		before := p.Grant.Size()
		p.Throttle = p.Next(p.Rules, r)
		if step := p.Grant.Size() - before; step != 0 {
			if step*p.direction < 0 {
				p.turns++
			}
			p.direction = step
		}
	}
}

func atThreshold(percent int32) v1alpha1.CPUPolicy {
	return v1alpha1.CPUPolicy{Mode: v1alpha1.Threshold, ThresholdPercent: percent, BusyCorePercent: 30, AllowQuota: true}
}

func TestAThresholdIsHeldWithoutOscillating(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		cpus, percent := rapid.SampledFrom([]int{1, 20, 32, 48}).Draw(t, "cpus"), rapid.Int32Range(50, 90).Draw(t, "percent")
		p := newPlant(flat(cpus), atThreshold(percent), rapid.Float64Range(0.05, 0.4).Draw(t, "service"))
		p.run(15 * time.Second)
		p.turns = 0
		if p.run(20 * time.Second); math.Abs(p.busy-share(percent)) > 0.05 || p.turns > 2 || p.Reason != AtThreshold {
			t.Fatalf("%.3f busy after %d turns, because %s", p.busy, p.turns, p.Reason)
		}
	})
}

func TestASurgeCutsTheGrantWithinASecondAndItComesBackSlowly(t *testing.T) {
	for _, cpus := range []int{1, 8, 64} {
		p := newPlant(flat(cpus), atThreshold(65), 0.15)
		p.run(20 * time.Second)
		before := p.Grant.Size()
		p.service = func(int) float64 { return 0.45 }
		if p.run(time.Second); p.Grant.Size() > 0.8*before || p.busy > 0.75 {
			t.Errorf("%d CPUs: the grant went from %.2f to %.2f, and they are %.2f busy", cpus, before, p.Grant.Size(), p.busy)
		}
		p.service = func(int) float64 { return 0.15 }
		if p.run(2 * time.Second); p.Grant.Size() > 0.8*before {
			t.Errorf("%d CPUs: %.2f came back at once", cpus, p.Grant.Size())
		}
		if p.run(25 * time.Second); p.Grant.Size() < 0.9*before {
			t.Errorf("%d CPUs: only %.2f of %.2f came back", cpus, p.Grant.Size(), before)
		}
	}
}

func TestFeedbackTakesAllItCan(t *testing.T) {
	budget := v1alpha1.Budget{RunQueueDelayMicros: 200, PressurePercent: 5, Probe: &v1alpha1.LatencyProbe{LatencyMicros: 1000}}
	for reason, harm := range map[Reason]Contention{
		RunQueueDelay: {RunQueueDelay: time.Millisecond}, Pressure: {Pressure: 0.1}, ProbeLatency: {ProbeLatency: time.Second},
	} {
		for _, cpus := range []int{1, 16} {
			p, ticks, hurt := newPlant(flat(cpus), v1alpha1.CPUPolicy{Mode: v1alpha1.Feedback, Budget: budget, AllowQuota: true}, 0.3), 0, 0
			p.contend = func(float64) Contention { // now and then, by no fault of best-effort work
				if ticks++; ticks%9 == 0 {
					return harm
				}
				return Contention{}
			}
			if p.run(time.Minute); p.busy < 0.99 || p.Grant.Quota != 0 || p.Reason != Nothing {
				t.Errorf("%s, %d CPUs: %.2f busy, because %s", reason, cpus, p.busy, p.Reason)
			}
			tolerated := 0.4 * float64(cpus)
			p.contend = func(bestEffort float64) Contention {
				if bestEffort > tolerated {
					hurt++
					return harm
				}
				return Contention{}
			}
			if p.run(time.Second); p.BestEffort > 1.5*tolerated || p.Limit > tolerated || p.Reason != reason {
				t.Errorf("%s, %d CPUs: a second later the limit is %.2f, because %s", reason, cpus, p.Limit, p.Reason)
			}
			p.run(40 * time.Minute)
			hurt = 0
			// It tries again ever more rarely, and meanwhile keeps most of what is tolerated.
			if p.run(30 * time.Minute); time.Duration(hurt)*Tick > 3*time.Second || p.Limit < 0.5*tolerated {
				t.Errorf("%s, %d CPUs: hurt for %d ticks in half an hour, with a limit of %.2f", reason, cpus, hurt, p.Limit)
			}
			tolerated = float64(cpus)
			if p.run(18 * time.Minute); p.busy < 0.99 {
				t.Errorf("%s, %d CPUs: %.2f busy long after the harm has gone", reason, cpus, p.busy)
			}
		}
	}
}

func TestAServiceThatStumblesByItselfCostsLittle(t *testing.T) {
	p, ticks, sum := newPlant(flat(4), v1alpha1.CPUPolicy{Mode: v1alpha1.Feedback, Budget: v1alpha1.Budget{PressurePercent: 5}}, 0.3), 0, 0.0
	p.contend = func(bestEffort float64) Contention {
		if ticks, sum = ticks+1, sum+bestEffort; time.Duration(ticks)*Tick%(5*time.Minute) < time.Second {
			return Contention{Pressure: 1}
		}
		return Contention{}
	}
	if p.run(2 * time.Hour); sum/float64(ticks) < 0.85*4*0.7 {
		t.Errorf("best-effort work had %.2f CPUs", sum/float64(ticks))
	}
}

func TestAServiceSpreadOverEveryCoreIsLeftAsManyAsItFills(t *testing.T) {
	p := newPlant(paired(32), atThreshold(100), 0.3)
	p.run(20 * time.Second)
	before := p.Grant.CPUs
	if p.run(time.Minute); !p.Grant.CPUs.Equals(before) || before.Size() < 10 || before.Size() > 12 || !p.Machine.WholeCores(before).Equals(before) {
		t.Errorf("granted %v, and then %v", before, p.Grant.CPUs)
	}
}

func TestGrantsKeepToTheRulesOnAnyMachine(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		machine := topologytest.Any(t).Machine
		machine.CPUs = machine.CPUs[:min(len(machine.CPUs), 24)]
		p, use := newPlant(machine, atThreshold(rapid.Int32Range(1, 100).Draw(t, "percent")), 0), map[int]float64{}
		p.service = func(cpu int) float64 { return use[cpu] }
		anyCPU := rapid.SampledFrom(machine.Online().List())
		for range 3 {
			busy := cpuset.New(rapid.SliceOfN(anyCPU, 0, 6).Draw(t, "busy")...)
			pinned := cpuset.New(rapid.SliceOfN(anyCPU, 0, 6).Draw(t, "pinned")...).Difference(cpuset.New(machine.CPUs[0].ID))
			p.shared = machine.Online().Difference(pinned)
			for _, cpu := range busy.List() {
				use[cpu] = 0.9
			}
			p.run(Tick)
			if g := p.Grant; g.CPUs.IsEmpty() || !g.CPUs.IsSubsetOf(p.shared) || g.Quota != 0 && (g.CPUs.Size() > 1 || g.Quota < Floor || g.Quota >= 1) {
				t.Fatalf("granted %+v of %v", g, p.shared)
			}
			p.run(6 * time.Second)
			for _, cpu := range busy.List() {
				core := machine.WholeCores(cpuset.New(cpu))
				if core.Size() > 1 && !core.Intersection(p.Grant.CPUs).IsEmpty() && p.Grant.Quota != Floor {
					t.Fatalf("granted %+v beside the busy CPU %d", p.Grant, cpu)
				}
			}
		}
	})
}

func TestWholeCoresAreTakenAndLeft(t *testing.T) {
	p := newPlant(paired(8), atThreshold(55), 0)
	if p.run(5 * time.Second); p.Grant.CPUs.String() != "4-7" {
		t.Errorf("granted %v", p.Grant.CPUs)
	}
	p.ThresholdPercent, p.service = 100, func(cpu int) float64 { return map[int]float64{6: 0.5}[cpu] }
	if p.run(20 * time.Second); p.Grant.CPUs.String() != "0-5" || p.Reason != BusyCores {
		t.Errorf("granted %v, because %s", p.Grant.CPUs, p.Reason)
	}
	for _, quietest := range []int{2, 6} {
		p.service = func(cpu int) float64 { return 0.9 - map[int]float64{quietest: 0.8}[cpu] }
		if p.run(10 * time.Second); !p.Grant.CPUs.IsSubsetOf(cpuset.New(quietest, quietest+1)) || p.Grant.Quota != Floor {
			t.Errorf("with every core busy, and %d's the least, granted %+v", quietest, p.Grant)
		}
	}
}

func TestWorkThatCannotGiveWayLeavesWholeCPUs(t *testing.T) {
	p := newPlant(flat(4), atThreshold(100), 0)
	p.Apart = true
	if p.run(5 * time.Second); p.Grant.CPUs.Size() != 4 {
		t.Errorf("granted %v of an idle machine", p.Grant.CPUs)
	}
	p.service = func(cpu int) float64 { return map[int]float64{3: 0.35}[cpu] }
	if p.run(2 * time.Second); p.Grant.CPUs.String() != "0-2" {
		t.Errorf("granted %v", p.Grant.CPUs)
	}
}

func TestARestartGivesHeldBackWorkNoMore(t *testing.T) {
	machine := flat(8)
	r := Reading{Elapsed: Tick, Shared: machine.Online(), Busy: []float64{7: 0.1}, Niced: []float64{7: 0.1}, BestEffort: 0.1, Occupied: true}
	for quota, most := range map[bool]float64{false: 1, true: 0.25} {
		rules := Rules{CPUPolicy: v1alpha1.CPUPolicy{Mode: v1alpha1.Feedback, AllowQuota: quota}, Machine: machine}
		if g := (Throttle{}).Next(rules, r).Grant; g.Size() > most {
			t.Errorf("granted %+v", g)
		}
	}
}

func TestAQuotaGoesToThePodsThatUseIt(t *testing.T) {
	got := SplitQuota(0.6, []float64{0.2, 0, 0}, []float64{0.2, 0.2, 0})
	if math.Abs(got[0]-0.295) > 1e-9 || got[1] != 0.01 || got[2] != got[0] {
		t.Errorf("a busy, an idle and a new pod got %v", got)
	}
	if got := SplitQuota(0.6, []float64{0, 0}, []float64{0.3, 0.01}); got[0] != 0.3 || got[1] != 0.3 {
		t.Errorf("two idle pods got %v", got)
	}
}
