package media

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// NoTimestamp stands for a timestamp that the container does not give.
const NoTimestamp = math.MinInt64

// Packet is one stored unit of a video stream.
type Packet struct {
	PTS, DTS, Duration int64
	Size               int32
	Key                bool
	// Hidden packets are decoded but not shown: an edit list cuts them off.
	Hidden bool
}

// Frame is a picture that is shown.
type Frame struct {
	PTS int64
	// Size and Duration are its packet's, or 0.
	Size, Duration int32
}

// Keyframe is a place where decoding may start.
type Keyframe struct{ PTS, DTS int64 }

// Index lists what a video stream shows, in the stream's time base.
// Add every packet in file order, then call Finish.
type Index struct {
	// Frames are in the order shown.
	Frames    []Frame
	Keyframes []Keyframe
	// Shots are the timestamps at which a new one starts, where the pictures have been looked at for that.
	Shots []int64
	// Doubt says why the packets may not match the pictures one for one. It is empty where they do.
	Doubt string

	// Hidden counts the packets that an edit list cuts off.
	Hidden int
	// Entered says that it starts in the middle of its stream.
	Entered bool
	// Untimed says that the packets' times, if they have any, are not those of their pictures.
	Untimed bool
	// Rewind is the furthest that a keyframe lies before a frame stored ahead of it.
	Rewind int64

	// ragged is a doubt that ends at the first keyframe.
	ragged  string
	started bool
	latest  int64
}

// Add records the next packet of the stream.
func (x *Index) Add(p Packet) {
	switch {
	case p.PTS == NoTimestamp:
		x.Doubt, x.Untimed = "some packets have no timestamp", true
		return
	case !x.started && !p.Key:
		x.ragged = "it does not start with a keyframe"
	case len(x.Keyframes) > 0 && !p.Hidden && p.PTS < x.Keyframes[0].PTS:
		x.ragged = "its first frames depend on earlier ones that it lacks"
	}
	if !x.started {
		x.started, x.latest = true, p.PTS
	}
	x.latest = max(x.latest, p.PTS)
	if p.Key {
		if !p.Hidden {
			x.Rewind = max(x.Rewind, x.latest-p.PTS)
		}
		if p.DTS == NoTimestamp {
			p.DTS = p.PTS
		}
		x.Keyframes = append(x.Keyframes, Keyframe{p.PTS, p.DTS})
	}
	if p.Hidden {
		x.Hidden++
	} else {
		x.Frames = append(x.Frames, Frame{p.PTS, p.Size, int32(min(max(p.Duration, 0), math.MaxInt32))})
	}
}

// Finish puts the frames in the order shown.
func (x *Index) Finish() {
	slices.SortFunc(x.Frames, func(a, b Frame) int { return cmp.Compare(a.PTS, b.PTS) })
	if x.Doubt = cmp.Or(x.Doubt, x.ragged); !x.rising() {
		x.Doubt = "some packets share a timestamp"
	}
	for i := 1; i < len(x.Keyframes); i++ {
		if x.Keyframes[i].PTS < x.Keyframes[i-1].PTS {
			x.Doubt = "its clock runs backwards"
		}
	}
}

// DoubtFrom is the Doubt of the frames from a time on.
func (x *Index) DoubtFrom(pts int64) string {
	if x.Doubt == x.ragged && len(x.Keyframes) > 0 && pts >= x.Keyframes[0].PTS {
		return ""
	}
	return x.Doubt
}

// Decoded is the index of a stream whose decoder showed frames at these times, which rise. Where each is
// the time of a packet it keeps the keyframes. Otherwise ffmpeg made some up, would make up others after
// a seek, and so must always decode from the start: the index then has no keyframes, and is Untimed.
func (x *Index) Decoded(times []int64) *Index {
	decoded := &Index{Keyframes: x.Keyframes, Frames: make([]Frame, len(times)), Untimed: x.Untimed, Hidden: x.Hidden}
	for i, pts := range times {
		if at := x.FrameAt(pts); at < len(x.Frames) && x.Frames[at].PTS == pts && !decoded.Untimed {
			decoded.Frames[i] = x.Frames[at]
		} else {
			decoded.Frames[i].PTS, decoded.Untimed, decoded.Keyframes = pts, true, nil
		}
	}
	if len(times) > 0 {
		x.keepStill(decoded)
	}
	return decoded
}

// keepStill holds a decoded index's last frame over the packets after it that only repeat it, as MPEG-4's uncoded ones do.
func (x *Index) keepStill(decoded *Index) {
	const mostBytes = 16
	after := x.Frames[x.FrameAt(decoded.Frames[len(decoded.Frames)-1].PTS+1):]
	if len(after) > 0 && !decoded.Untimed && !slices.ContainsFunc(after, func(f Frame) bool { return f.Size > mostBytes }) {
		decoded.HoldUntil(after[len(after)-1].PTS + x.LastHold())
	}
}

func (x *Index) rising() bool {
	for i := 1; i < len(x.Frames); i++ {
		if x.Frames[i].PTS <= x.Frames[i-1].PTS {
			return false
		}
	}
	return true
}

// FrameAt is the number of the first frame shown at or after pts.
func (x *Index) FrameAt(pts int64) int {
	return sort.Search(len(x.Frames), func(i int) bool { return x.Frames[i].PTS >= pts })
}

// KeyframeFor is the position in Keyframes of the last one at or before a frame, or -1.
func (x *Index) KeyframeFor(frame int) int {
	pts := x.Frames[frame].PTS
	return sort.Search(len(x.Keyframes), func(i int) bool { return x.Keyframes[i].PTS > pts }) - 1
}

// LastHold is how long the last frame stays up. It is at least one tick.
func (x *Index) LastHold() int64 {
	last := len(x.Frames) - 1
	if hold := x.Frames[last].Duration; hold > 0 {
		return int64(hold)
	}
	if last > 0 {
		return x.Frames[last].PTS - x.Frames[last-1].PTS
	}
	return 1
}

// HoldUntil keeps the last frame up until a time, unless it lasts longer as it is.
func (x *Index) HoldUntil(end int64) {
	if last := len(x.Frames) - 1; last >= 0 && end > x.Frames[last].PTS+x.LastHold() {
		x.Frames[last].Duration = int32(min(end-x.Frames[last].PTS, math.MaxInt32))
	}
}

// Step is the largest number of ticks that divides the gap between any two frames. The times end with the end of the last.
func Step(times []int64) (step int64) {
	for i := 1; i < len(times)-1; i++ {
		step = gcd(times[i]-times[i-1], step)
	}
	return cmp.Or(step, times[1]-times[0])
}
