package record

import "math"

// Timeline is how busy the CPUs were, from a trial's start.
type Timeline []Sample

// Sample is the percentage of CPU time that was in use from the sample before until so many seconds.
type Sample struct {
	Until float64 `json:"t"`
	Busy  float64 `json:"busy"`
}

// Length is in seconds.
func (t Timeline) Length() float64 {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1].Until
}

// Busy is the mean between two times, or NaN if no sample lies there.
func (t Timeline) Busy(from, to float64) float64 {
	var sum, span, previous float64
	for _, sample := range t {
		overlap := max(0, min(to, sample.Until)-max(from, previous))
		sum, span, previous = sum+overlap*sample.Busy, span+overlap, sample.Until
	}
	return sum / span
}

// Idle is the rest of Busy, or nil.
func (t Timeline) Idle(from, to float64) *float64 {
	if idle := max(0, 100-t.Busy(from, to)); !math.IsNaN(idle) {
		return &idle
	}
	return nil
}

// Blend is the mean of several nodes' timelines, in few enough samples to store and draw.
// A node whose timeline has ended has no more work, and counts as idle.
func Blend(nodes ...Timeline) Timeline {
	const most = 240
	var longest Timeline
	for _, node := range nodes {
		if node.Length() > longest.Length() {
			longest = node
		}
	}
	var blend Timeline
	stride, from := (len(longest)+most-1)/most, 0.0
	for i := 0; i < len(longest); i += stride {
		until, sum := longest[min(i+stride, len(longest))-1].Until, 0.0
		for _, node := range nodes {
			if busy := node.Busy(from, until); !math.IsNaN(busy) {
				sum += busy
			}
		}
		blend, from = append(blend, Sample{math.Round(1000*until) / 1000, math.Round(10*sum/float64(len(nodes))) / 10}), until
	}
	return blend
}
