package ffmpeg

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// DamagedPackets gives the time of every packet of a video that its decoder or its demuxer complains of.
func (t Tool) DamagedPackets(ctx context.Context, in Input) (times []time.Duration, _ error) {
	var at time.Duration
	args := []string{"-hide_banner", "-v", "level+info", "-of", "csv", "-select_streams", strconv.Itoa(in.Source.Video.Stream),
		"-skip_loop_filter", "all", "-show_entries", "packet=pts_time,dts_time:frame=pts"}
	err := t.ffprobe(args, probedInput(in.Source, in.Path)).lines(ctx, Anywhere, func(line string) (bool, error) {
		if stamps, ok := strings.CutPrefix(line, "packet,"); ok {
			for text := range strings.SplitSeq(stamps, ",") {
				if stated, err := time.ParseDuration(text + "s"); err == nil {
					at = stated
					break
				}
			}
		} else if strings.Contains(line, "[error]") || garbled.MatchString(line) || broken.MatchString(line) {
			times = append(times, at)
		}
		return !strings.HasPrefix(line, "["), nil
	})
	return times, err
}
