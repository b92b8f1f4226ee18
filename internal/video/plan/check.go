package plan

import (
	"fmt"
	"time"
)

// How far a time may be from the source's.
const (
	// ChunkSlack allows for two roundings to a 90 kHz clock.
	ChunkSlack = 25 * time.Microsecond
	// OutputSlack allows for two roundings to Matroska's milliseconds.
	OutputSlack = 2 * time.Millisecond
)

// Mismatch is a difference between the frames that a plan lists and those that came out.
type Mismatch string

func (m Mismatch) Error() string { return string(m) }

// CheckTimes holds the times of some of the output's frames, counted from the first of them, against the plan's.
func (p *Plan) CheckTimes(first, frames int, got []time.Duration, slack time.Duration) error {
	hint := ""
	if p.Job.Recipe.Video.Filter != "" {
		hint = "; a filter must keep every frame at its time (to deinterlace, pass `recipe.video.deinterlace` or `recipe.video.fieldRate`)"
	}
	if len(got) != frames {
		return Mismatch(fmt.Sprintf("%d frames came out, and the source has %d%s", len(got), frames, hint))
	}
	for i, at := range got {
		if off := at - (p.At(first+i) - p.At(first)); off.Abs() > slack {
			return Mismatch(fmt.Sprintf("frame %d is shown %s from its time%s", first+i, off, hint))
		}
	}
	return nil
}
