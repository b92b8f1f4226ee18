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

// Effort is roughly how many frames can be decoded in the time it takes to encode one.
func (c *Codec) Effort(preset string) float64 {
	return c.effort[0] * math.Pow(c.effort[1]/c.effort[0], c.slowness(preset))
}

// Memory is a high estimate of the bytes that the encoder needs for raw pictures of a given size.
func (c *Codec) Memory(preset string, threads int, picture int64) int64 {
	pictures := c.pictures[0] + (c.pictures[1]-c.pictures[0])*c.slowness(preset) + c.picturesPerThread*float64(threads-1)
	return int64(pictures * float64(picture))
}
