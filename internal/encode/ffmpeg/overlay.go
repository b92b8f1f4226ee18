package ffmpeg

import "headroom/internal/video/plan"

// Drawn holds the files that are drawn over the video.
type Drawn struct{}

// overlays is the filter chain that draws over a task's frames, which are timed from the plan's Origin.
func (j Job) overlays(plan.Task) string { return "" }
