package ffmpeg

import (
	"context"
	"strings"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// The packets that are listed around a range: those of a long keyframe interval before it, and those stored out of order after it.
const before, after = 20 * time.Second, 10 * time.Second

// ProbeRange is ProbeAfter for a range, counted from the start of the file. A to of 0 is its end. It lists only the packets
// near that, where they tell all. Only Matroska is entered midway: in other formats, a jump of the clock before the range would move it.
func (t Tool) ProbeRange(ctx context.Context, seen Summary, path string, number *int, from, to time.Duration) (_ *Probed, err error) {
	if from == 0 && to == 0 {
		return t.ProbeAfter(ctx, seen, path, number)
	} else if seen.header == nil {
		if seen.header, err = t.readHeader(ctx, path); err != nil {
			return nil, err
		}
	}
	format := seen.header.Format
	start, _ := time.ParseDuration(format.Start + "s")
	length, _ := time.ParseDuration(format.Duration + "s")
	enters, stops := from > before && strings.HasPrefix(format.Name, "matroska"), to > 0 && to+after < length
	if seen.header.iso() || !enters && !stops { // an MP4's tables list all its packets
		return t.ProbeAfter(ctx, seen, path, number)
	}
	interval := "%"
	if enters {
		interval = seconds(start+from-before) + interval
	}
	if stops {
		interval += seconds(start + to + after)
	}
	c, err := t.countPackets(ctx, path, t.beginCensus(ctx, seen.header, path, number), "-read_intervals", interval)
	var probed *Probed
	if err == nil {
		probed, err = t.conclude(ctx, c, path, number)
	}
	if err != nil || !probed.spans(start+from, start+to, stops) {
		return t.ProbeAfter(ctx, seen, path, number)
	}
	probed.Partial, probed.Index.Entered = true, enters
	return probed, t.readDelays(ctx, path, probed)
}

// spans reports whether the packets that were listed hold a keyframe before a range, and if asked a frame after it.
func (p *Probed) spans(from, to time.Duration, past bool) bool {
	base, frames, keys := p.Source.Video.TimeBase, p.Index.Frames, p.Index.Keyframes
	return p.Retiming == nil && len(frames) > 0 && len(keys) > 0 &&
		(from <= p.Source.Start+before || base.Duration(keys[0].PTS) <= from) && (!past || base.Duration(frames[len(frames)-1].PTS) > to+after/2)
}

// seekOptions start the decoding at a time on the file's clock, and drop no frame.
func seekOptions(at time.Duration) []string {
	return []string{"-noaccurate_seek", "-seek_timestamp", "1", "-ss", seconds(at)}
}

// toRange are the options that skip what lies well before the range of a source.
func toRange(source media.Source) []string {
	if r := source.Range; r != nil && r.Seek != nil {
		return seekOptions(*r.Seek)
	}
	return nil
}

// StartsAtKeyframe reports whether the decoder, and not only the index, finds a keyframe between a task's seek and its first frame.
func (j Job) StartsAtKeyframe(ctx context.Context, t plan.Task) bool {
	first, _ := j.Plan.Window(t)
	upToFirst := plan.Times{min(0, j.Plan.Input[first]), j.Plan.Input[first]}.Trim(0, 1)
	var listing Listing
	err := j.Tool.ffmpeg([]string{"-skip_frame", "nokey"}, j.opening(t, 0, 1), j.videoArgs(upToFirst, "select=key"),
		[]string{"-fps_mode", "passthrough", "-c:v", "wrapped_avframe", "-f", "framecrc", "pipe:1"}).Run(ctx, Anywhere, &listing)
	return err == nil && listing.Packets() > 0
}
