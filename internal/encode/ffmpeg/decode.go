package ffmpeg

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"headroom/internal/video/media"
)

// ReadHDR adds what is in the first frames rather than in the container: HDR metadata.
func (t Tool) ReadHDR(ctx context.Context, path string, video *media.Video) error {
	var output bytes.Buffer
	// A recording that starts in mid-GOP gives no frame from its first packets.
	for _, packets := range []string{"4", "700"} {
		args := []string{"-v", "error", "-of", "json", "-select_streams", strconv.Itoa(video.Stream), "-read_intervals", "%+#" + packets, "-show_frames"}
		if err := t.ffprobe(args, sourceInput(path)).Run(ctx, Anywhere, &output); err != nil {
			return err
		}
		var report struct {
			Frames []struct {
				SideData []sideData `json:"side_data_list"`
			}
		}
		if err := json.NewDecoder(&output).Decode(&report); err != nil {
			return fmt.Errorf("cannot read ffprobe's report: %w", err)
		}
		for _, frame := range report.Frames {
			addSideData(video, frame.SideData)
		}
		if len(report.Frames) > 0 {
			break
		}
	}
	return t.readH264HDR(ctx, path, video)
}

// rising is the filter chain that gives a frame whose time is not after the last one's a time of its own,
// a millisecond later.
func rising(base media.Rational) string {
	return fmt.Sprintf(`settb=%s,setpts=if(lte(PTS\,PREV_OUTPTS)\,PREV_OUTPTS+%d\,PTS)`, base, max(1, base.Ticks(time.Millisecond)))
}

// Reindex decodes the whole video to list the frames it shows, for where its packets are in doubt.
// It takes ffmpeg's times, not ffprobe's: where a file has none, the two make up different ones.
// Such times may need a finer time base, which the video is then given.
func (t Tool) Reindex(ctx context.Context, path string, probed *Probed) error {
	video := &probed.Source.Video
	fine := video.TimeBase.Fine()
	var listing Listing
	err := t.ffmpeg(quiet, []string{"-max_error_rate", "1", "-skip_loop_filter", "all", "-noautorotate"}, timedInput(probed.Source, path, 0),
		[]string{"-map", "0:" + strconv.Itoa(video.Stream), "-vf", rising(fine), "-noautoscale", "-fps_mode", "passthrough"},
		[]string{"-enc_time_base", fine.String(), "-c:v", "wrapped_avframe", "-f", "framecrc", "pipe:1"}).Run(ctx, Anywhere, &listing)
	if err != nil {
		return fmt.Errorf("listing its frames: %w", err)
	}
	coarse := slices.Clone(listing.times)
	for i, pts := range coarse {
		if coarse[i] = fine.Rescale(pts, video.TimeBase); video.TimeBase.Rescale(coarse[i], fine) != pts {
			probed.Index.Untimed = true
		}
	}
	if probed.Index = probed.Index.Decoded(coarse); probed.Index.Untimed {
		probed.Index, video.TimeBase = probed.Index.Decoded(listing.times), fine
	}
	return probed.checkLimits()
}
