package transcode

import (
	"context"
	"fmt"
	"slices"
	"time"

	"headroom/internal/ffmpeg"
	"headroom/internal/media"
	"headroom/internal/plan"
)

// How far a time may be from the source's.
const (
	// chunkSlack allows for two roundings to a 90 kHz clock.
	chunkSlack = 25 * time.Microsecond
	// outputSlack allows for two roundings to Matroska's milliseconds.
	outputSlack = 2 * time.Millisecond
	// soundSlack allows for the padding of an audio encoder, and for last packets that state no length.
	soundSlack = 250 * time.Millisecond
)

// mismatch is a difference between the frames that the plan lists and those that came out.
type mismatch struct{ fault, hint string }

func (m *mismatch) Error() string { return m.fault + m.hint }

// compareTimes checks the times of some frames, counted from the first of them, against the plan's.
func compareTimes(p *plan.Plan, first, frames int, got []time.Duration, slack time.Duration) error {
	m := &mismatch{}
	if p.Job.Recipe.Video.Filter != "" {
		m.hint = "; a filter must keep every frame at its time (for bwdif, pass mode=send_frame)"
	}
	if len(got) != frames {
		m.fault = fmt.Sprintf("%d frames came out, and the source has %d", len(got), frames)
		return m
	}
	for i, at := range got {
		if off := at - (p.At(first+i) - p.At(first)); off.Abs() > slack {
			m.fault = fmt.Sprintf("frame %d is shown %s from its time", first+i, off)
			return m
		}
	}
	return nil
}

// verify reads the packets of the joined file, which takes a small part of the time that decoding would.
func (j *job) verify(ctx context.Context, draft string) error {
	output, err := j.run.tool.Probe(ctx, draft)
	if err == nil {
		err = compareOutput(j.Plan, output)
	}
	if err != nil {
		return fmt.Errorf("the joined file failed its check, and was not published: %w", err)
	}
	return nil
}

func compareOutput(p *plan.Plan, output *ffmpeg.Probed) error {
	video, frames := output.Source.Video, output.Index.Frames
	times := make([]time.Duration, len(frames))
	for i, frame := range frames {
		times[i] = video.TimeBase.Duration(frame.PTS - frames[0].PTS)
	}
	if err := compareTimes(p, 0, p.Frames(), times, outputSlack); err != nil {
		return err
	}
	if video.Codec != p.Job.Encoder.Codec {
		return fmt.Errorf("its video is %s, not %s", video.Codec, p.Job.Encoder.Codec)
	}
	// Sound is measured from the first picture, since a container may shift the two together.
	start, sourceStart := video.TimeBase.Duration(frames[0].PTS), p.Origin()+p.Lead()
	left := slices.Clone(output.Source.Tracks)
	for _, want := range p.Tracks {
		at := slices.IndexFunc(left, func(t media.Track) bool { return t.Kind == want.Kind })
		if at < 0 {
			return fmt.Errorf("stream %d (%s) is missing", want.Stream, want.Kind)
		}
		if off := (left[at].End - start) - (want.End - sourceStart); want.Kind == media.Audio && off.Abs() > soundSlack {
			return fmt.Errorf("the sound of stream %d ends %s from where it does in the source", want.Stream, clock(off))
		}
		left = slices.Delete(left, at, at+1)
	}
	return nil
}
