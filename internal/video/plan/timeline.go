package plan

import (
	"time"

	"headroom/internal/video/media"
)

// Times holds each frame's timestamp on the source's clock, in its time base, and then the end of the last frame.
type Times []int64

// Frames is the number of frames.
func (t Times) Frames() int { return len(t) - 1 }

// at is when a frame is shown, counted from the first.
func (t Times) at(frame int, base media.Rational) time.Duration {
	return base.Duration(t[frame] - t[0])
}

// Timeline is the output's frames: when each is shown, and which of the source's it shows.
// Tasks, segments, bitrates and the checks of what was encoded count these.
// Seeks, trims and seams count the source's, which are a plan's Input.
type Timeline struct{ Times Times }

// Shows is the source's frame that a frame of the output shows. No recipe drops or repeats one.
func (Timeline) Shows(frame int) int { return frame }

// Output follows from the Input, and so is not stored.
func (p *Plan) Output() Timeline { return Timeline{p.Input} }

// OutputTimes are the Times of the Output. The caller must not change them.
func (p *Plan) OutputTimes() []int64 { return p.Output().Times }

// Frames is the number of the output's frames.
func (p *Plan) Frames() int { return p.Output().Times.Frames() }

// At is when a frame of the output is shown, counted from the first. At(Frames()) is the video's duration.
func (p *Plan) At(frame int) time.Duration {
	return p.Output().Times.at(frame, p.Source.Video.TimeBase)
}

// SourceTime is the time, on the source's own clock, of the frame that a frame of the output shows.
func (p *Plan) SourceTime(outputFrame int) time.Duration {
	return p.Source.Video.TimeBase.Duration(p.Input[p.Output().Shows(outputFrame)])
}

// SourceFrames are the first and the last of the source's frames that a task shows.
func (p *Plan) SourceFrames(t Task) (first, last int) {
	return p.Output().Shows(t.First), p.Output().Shows(t.First + t.Frames - 1)
}

// Lead is how long after the start of the output its first frame is shown.
func (p *Plan) Lead() time.Duration { return max(0, p.SourceTime(0)-p.Source.Start) }

// Origin is the time on the source's clock that becomes the output's zero.
func (p *Plan) Origin() time.Duration { return p.SourceTime(0) - p.Lead() }
