package plan

import (
	"slices"

	"headroom/internal/video/media"
)

// NeedsShots reports whether the pictures must be looked at to cut a video by its shots: its keyframes show hardly any.
func (j Job) NeedsShots(index *media.Index) bool {
	const longestShot = 1500
	frames := len(index.Frames)
	return j.Recipe.Video.Quality != nil && j.Recipe.Chunk == 0 && frames >= 2*shortestChunk && len(scenes(keyframes(index))) <= frames/longestShot
}

// byShots cuts where a new shot starts, and again after each keyframe interval,
// so that each chunk's one CRF suits all of it.
func (c *cutter) byShots(fps float64) []int {
	shortest, unit := max(shortestChunk, int(fps)), c.keyint*ceilDiv(shortestUnit*2/3, c.keyint)
	// Where every shot is short, one gap is the longest, and no sign of a regular interval.
	shots := c.scenes
	if len(shots) == len(c.keys)-2 {
		shots = c.keys[1:]
	}
	shots = slices.Clone(shots)
	for _, pts := range c.output.Shots {
		shots = append(shots, c.output.FrameAt(pts))
	}
	slices.Sort(shots)
	cuts := []int{0}
	for _, end := range append(shots, c.frames) {
		from := cuts[len(cuts)-1]
		if end < c.frames && min(end-from, c.frames-end) < shortest {
			continue
		}
		for i, parts := 1, ceilDiv(end-from, unit); i <= parts; i++ {
			cuts = append(cuts, from+(end-from)*i/parts)
		}
	}
	return c.tidy(cuts)
}
