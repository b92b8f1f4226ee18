package ffmpeg

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"headroom/internal/video/codec"
	"headroom/internal/video/framedata"
	"headroom/internal/video/inventory"
	"headroom/internal/video/media"
	"headroom/internal/video/nut"
	"headroom/internal/video/plan"
)

// FindFrameData notes what a video's first frames carry and ffprobe may not report: a place for captions, from 7.1 on,
// and the HDR10+ of AV1, in 5.1.
func (t Tool) FindFrameData(ctx context.Context, path string, probed *Probed) {
	video := &probed.Source.Video
	if !inventory.MayCaption(video.Codec) || video.Captions && video.Codec != codec.AV1.Name {
		return
	}
	// Whatever fails here fails again for the whole inventory, which also names all that is left out.
	contents, err := t.Inventory(ctx, path, probed.Header(), probed.Source.Number(video.Stream), inventory.Start)
	if err != nil {
		return
	}
	video.Captions = video.Captions || contents.Captioned
	if video.Colour.HighDynamicRange() && contents.HasHDR10Plus() && !slices.Contains(video.HDR.Dynamic, media.HDR10Plus) {
		video.HDR.Dynamic = append(video.HDR.Dynamic, media.HDR10Plus)
	}
}

const errMissedFrames = plan.Mismatch("the frames that were read for their captions or metadata are not the plan's")

// ReadCaptions gives those of the source's frames from first to last, starting at a task's attempt-th seek.
// Only the decoder knows all their forms and their order, and only an encoder passes on what it found, so this encodes a speck of each frame.
func (j Job) ReadCaptions(ctx context.Context, on Runner, t plan.Task, attempt, first, last int) ([][]byte, error) {
	var stream bytes.Buffer
	err := j.Tool.ffmpeg([]string{"-skip_loop_filter", "all", "-skip_idct", "all", "-noautorotate"}, j.opening(t, attempt, j.Plan.Threads),
		j.videoArgs(j.picked(first, last), "crop=2:2:0:0,scale=16:16,format=yuv420p"),
		[]string{"-fps_mode", "passthrough", "-enc_time_base", j.Plan.Source.Video.TimeBase.String()},
		[]string{"-c:v", codec.H264.Encoder, "-preset", "ultrafast", "-threads", "1", "-f", "h264", "pipe:1"}).Run(ctx, on, &stream)
	frames := framedata.CaptionsByFrame(stream.Bytes())
	if err == nil && len(frames) != last-first+1 {
		return nil, errMissedFrames
	}
	return frames, err
}

var errEnough = errors.New("all is read")

// ReadDynamicHDR is ReadCaptions for HDR10+ and Dolby Vision, which it takes from the packets.
func (j Job) ReadDynamicHDR(ctx context.Context, on Runner, t plan.Task, attempt, first, last int) ([]framedata.Data, error) {
	const offset = 1001 * time.Second // NUT has no times below zero
	video := j.Plan.Source.Video
	args := []string{"-map", "0:" + strconv.Itoa(video.Stream), "-c", "copy", "-copyinkf", "-output_ts_offset", seconds(offset)}
	if video.Codec == codec.HEVC.Name {
		args = append(args, "-bsf:v", "hevc_mp4toannexb")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reader, writer := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- j.Tool.ffmpeg(j.opening(t, attempt, 1), args, []string{"-f", "nut", "pipe:1"}).Run(ctx, on, writer)
		_ = writer.Close()
	}()
	found, seen := make([]framedata.Data, last-first+1), make([]bool, last-first+1)
	// A message of HDR10+ holds until the next. earlier is the last before the first frame.
	var earlier nut.Frame
	packets, err := nut.NewReader(reader)
	for missing := len(found); err == nil && missing > 0; {
		var packet nut.Frame
		if packet, err = packets.Next(); err != nil {
			break
		}
		data, _ := framedata.Sift(video.Codec, packet.Data)
		pts := packet.Base.Rescale(packet.PTS-packet.Base.Ticks(offset), video.TimeBase)
		if i, planned := j.Plan.InputAt(pts); planned && i >= first && i <= last && !seen[i-first] {
			found[i-first], seen[i-first], missing = data, true, missing-1
		} else if pts < j.Plan.Input[first] && data.HDR10Plus != nil && packet.PTS > earlier.PTS {
			earlier.PTS, earlier.Data = packet.PTS, data.HDR10Plus
		}
	}
	cancel(errEnough)
	_ = reader.Close()
	if failure := <-ended; slices.Contains(seen, false) && failure != nil && !errors.Is(failure, errEnough) {
		return nil, failure
	} else if err != nil {
		return nil, errMissedFrames
	}
	for i := range found {
		if found[i].HDR10Plus == nil {
			found[i].HDR10Plus = earlier.Data
		}
		earlier.Data = found[i].HDR10Plus
	}
	return found, nil
}
