package colocate

import (
	"math"
	"slices"
	"time"

	"headroom/api/v1alpha1"
)

// Amounts are thousandths of a CPU, and bytes of memory.
type Amounts struct{ CPU, Memory int64 }

// Capacity is what a node has to offer from.
type Capacity struct {
	// Allocatable is the kubelet's, and SharedCPUs counts the CPUs that no pod has to itself.
	Allocatable Amounts
	SharedCPUs  int
	// Unsettled is the memory that pods too young to have been measured have asked for.
	Unsettled int64
	// Limit is the CPUs that best-effort work may use at present.
	Limit float64
	// Memories are those whose shortage evicts it, with its own use left out.
	Memories []Memory
}

// Offer is what a node offers as batch resources. The zero value has had no sample.
type Offer struct {
	Amounts
	Reason Reason

	clock   time.Duration
	samples []sample
	// cpuHigher and memoryHigher are how long more could have been offered.
	cpuHigher, memoryHigher time.Duration
}

type sample struct {
	at time.Duration
	Amounts
	// limit and spare are what best-effort work could have had without being held back, or evicted.
	limit, spare int64
}

// SampleEvery is the time over which a sample of use is taken.
func SampleEvery(p v1alpha1.OvercommitPolicy) time.Duration {
	return max(time.Second, min(5*time.Second, window(p)/60), window(p)/1000)
}

func window(p v1alpha1.OvercommitPolicy) time.Duration {
	return time.Duration(p.WindowSeconds) * time.Second
}

// Next takes a sample of what all but best-effort pods have used. Until a tenth of the window is measured, the amounts stay as they are.
func (o Offer) Next(p v1alpha1.ColocationPolicySpec, capacity Capacity, use Amounts, elapsed time.Duration) Offer {
	window := window(p.Overcommit)
	o.clock += elapsed
	now := sample{o.clock, use, int64(1000 * capacity.Limit), math.MaxInt64}
	for _, m := range capacity.Memories {
		if m.Total > 0 {
			now.spare = min(now.spare, m.lowWatermark(p.Eviction)-m.Used)
		}
	}
	o.samples = append(slices.DeleteFunc(slices.Clone(o.samples), func(s sample) bool { return s.at <= o.clock-window }), now)
	if o.clock < min(window/10, time.Minute) {
		o.Reason = Measuring
		return o
	}
	percentile := func(percent int32, of func(sample) int64) int64 {
		values := make([]int64, len(o.samples))
		for i, s := range o.samples {
			values[i] = of(s)
		}
		slices.Sort(values)
		return values[max(0, (len(values)*int(percent)+99)/100-1)]
	}
	high := func(of func(sample) int64) int64 { return percentile(p.Overcommit.Percentile, of) }
	cpus, percent := 1000*int64(capacity.SharedCPUs), int64(100-p.Overcommit.CPUMarginPercent)
	if p.CPU.Mode == v1alpha1.Threshold {
		percent = min(percent, int64(p.CPU.ThresholdPercent))
	}
	cpu := min(capacity.Allocatable.CPU, cpus*percent/100-high(func(s sample) int64 { return s.CPU }))
	memory := capacity.Allocatable.Memory/100*int64(100-p.Overcommit.MemoryMarginPercent) - high(func(s sample) int64 { return s.Memory }) - capacity.Unsettled
	// Otherwise the node would draw pods only to starve or evict them.
	cpu = min(cpu, percentile(50, func(s sample) int64 { return s.limit }))
	memory = min(memory, -high(func(s sample) int64 { return -s.spare }))

	before, delay := o.Amounts, min(window/5, 5*time.Minute)
	if o.Reason == Measuring || o.Reason == "" {
		delay = 0
	}
	o.CPU, o.cpuHigher = settle(o.CPU, max(0, cpu)/10*10, cpus, o.cpuHigher+elapsed, delay)
	o.Memory, o.memoryHigher = settle(o.Memory, max(0, memory)>>20<<20, capacity.Allocatable.Memory, o.memoryHigher+elapsed, delay)
	switch {
	case o.CPU < before.CPU || o.Memory < before.Memory:
		o.Reason = UseRose
	case o.Amounts != before:
		o.Reason = UseFell
	default:
		o.Reason = Steady
	}
	return o
}

// settle lowers an amount as soon as it is a twentieth of the whole too high. It raises it
// only once it has been a tenth too low, or zero, for long enough.
func settle(offered, due, whole int64, higher, delay time.Duration) (int64, time.Duration) {
	switch {
	case due == 0 || offered-due > whole/20:
		return due, 0
	case due-offered <= whole/10 && (offered > 0 || due <= whole/20):
		return offered, 0
	case higher >= delay:
		return due, 0
	}
	return offered, higher
}
