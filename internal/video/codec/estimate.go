package codec

import (
	"cmp"
	"math"
	"slices"
)

// slowness places a preset from 0, the fastest, to 1, the slowest.
func (c *Codec) slowness(preset string) float64 {
	if c.Named != nil && (len(c.Presets) < 2 || preset == "") {
		return 0.5
	}
	return float64(max(0, slices.Index(c.Presets, cmp.Or(preset, c.defaultPreset)))) / float64(len(c.Presets)-1)
}

// Cost is roughly how many frames can be decoded in the time it takes to encode one.
func (c *Codec) Cost(t Tuning) float64 {
	if t.Speed > 0 {
		return c.Cost(Tuning{}) / t.Speed
	}
	return c.cost[0] * math.Pow(c.cost[1]/c.cost[0], c.slowness(t.Preset))
}

// Memory is a high estimate of the bytes that the encoder needs for raw pictures of a given size.
func (c *Codec) Memory(preset string, threads int, picture int64) int64 {
	pictures := c.pictures[0] + (c.pictures[1]-c.pictures[0])*c.slowness(preset) + c.picturesPerThread*float64(threads-1)
	return int64(pictures * float64(picture))
}

// UsualCap is the bitrate that a rung is held to by default: 6 Mb/s for H.264 at 1080p and 30 frames a
// second. Further pixels and frames each need less than the first, being more like their neighbours.
func (c *Codec) UsualCap(pixels int, fps float64) int64 {
	bits := 6e6 * c.bits * math.Pow(float64(pixels)/(1920*1080), 0.75) * math.Sqrt(min(max(fps, 15), 120)/30)
	return max(50_000, int64(bits/10_000)*10_000)
}
