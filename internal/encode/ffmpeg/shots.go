package ffmpeg

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"headroom/internal/video/media"
)

// Shots decodes a video, and lists the timestamps of the frames that differ from the one before as the first of a shot does.
func (t Tool) Shots(ctx context.Context, path string, source media.Source) (times []int64, _ error) {
	// A flash that passes for a cut costs a keyframe, and a cut that is missed an uneven quality. So the threshold is low.
	cuts := "scale=128:72:flags=fast_bilinear,format=gray,select='gt(scene,0.1)'"
	if r := source.Range; r != nil {
		cuts = "trim=end=" + seconds(r.To) + "," + cuts
	}
	var listing strings.Builder
	err := t.ffmpeg(quiet, []string{"-max_error_rate", "1", "-skip_loop_filter", "all"}, toRange(source), timedInput(source, path, 0),
		[]string{"-map", "0:" + strconv.Itoa(source.Video.Stream), "-vf", cuts, "-fps_mode", "passthrough",
			"-enc_time_base", source.Video.TimeBase.String(), "-c:v", "rawvideo", "-f", "framecrc", "pipe:1"}).Run(ctx, Anywhere, &listing)
	if err != nil {
		return nil, fmt.Errorf("looking for its shots: %w", err)
	}
	for line := range strings.Lines(listing.String()) {
		var dts, pts int64
		if n, _ := fmt.Sscanf(line, "0, %d, %d,", &dts, &pts); n == 2 {
			times = append(times, pts)
		}
	}
	return times, nil
}
