package ffmpeg

import "headroom/internal/video/plan"
import "regexp"

// inBars finds what the filters of plan.BarsMark print.
var inBars = regexp.MustCompile(`(?m)\b` + plan.BarsMark + `\.0+\s*$`)
