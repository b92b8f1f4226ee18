package verify

import (
	"fmt"
	"slices"
	"time"
)

// outline keeps the level of each millisecond at which a track begins and ends to audio.
// A steady tone or a beat fits itself at many shifts, and only these tell them apart.
type outline struct {
	// next is the time of the level to come.
	next time.Duration
	// head starts with the first level that sounds, at first. recent ends with the latest, and tail with the last that sounds, at last.
	head, recent, tail []float64
	first, last        time.Duration
}

// outlineLength is in milliseconds.
const outlineLength = 300

func (o *outline) add(level float64) {
	sounds := level > faintLevel
	if len(o.head) == 0 {
		o.first = o.next
	}
	if len(o.head) < outlineLength && (sounds || len(o.head) > 0) {
		o.head = append(o.head, level)
	}
	// Nothing is written over, so the tail can share the array.
	if o.recent = append(o.recent[max(0, len(o.recent)-outlineLength):], level); sounds {
		o.tail, o.last = o.recent, o.next
	}
	o.next += time.Millisecond
}

// rise is the time in which some levels go from a twentieth of their peak to a half. A fade makes it long, and a codec's echo.
func rise(levels []float64) Span {
	peak := slices.Max(levels)
	reaches := func(share float64) time.Duration {
		return time.Duration(slices.IndexFunc(levels, func(level float64) bool { return level >= share*peak })) * time.Millisecond
	}
	return Span{reaches(0.05), reaches(0.5)}
}

func (o *outline) start() Span {
	r := rise(o.head)
	return Span{o.first + r.From, o.first + r.To}
}

func (o *outline) end() Span {
	backwards := slices.Clone(o.tail)
	slices.Reverse(backwards)
	r := rise(backwards)
	return Span{o.last - r.To, o.last - r.From}
}

// after is how much later s is than another span, at the least. It is 0 where they meet.
func (s Span) after(other Span) time.Duration {
	return max(0, s.From-other.To) + min(0, s.To-other.From)
}

// shift says how the output's audio is moved against the source's, if its start and its end show that.
// A copy can uncover audio before the start, and a last packet can be cut, so either of those alone tells little.
func shift(want, got *outline) string {
	if len(want.head) == 0 || len(got.head) == 0 || slices.Max(want.head) < audibleLevel || slices.Max(want.tail) < audibleLevel {
		return ""
	}
	start, end, slack := got.start().after(want.start()), got.end().after(want.end()), duration(inSync)
	switch {
	case start > slack && end >= -slack:
		return fmt.Sprintf("is %s late", start)
	case start < -slack && end < -slack:
		return fmt.Sprintf("is %s early", -end)
	case end < -duration(ragged):
		return fmt.Sprintf("is %s early, or cut short", -end)
	}
	return ""
}
