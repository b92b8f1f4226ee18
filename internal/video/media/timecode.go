package media

import (
	"fmt"
	"math"
	"time"
)

// Timecode is the SMPTE label of a video's first frame, as in 01:00:00:00, or empty.
func (s Source) Timecode() string {
	tags := []map[string]string{s.Video.Labels.Tags, s.TagValues}
	for _, t := range s.Tracks {
		if t.Kind == Derived {
			tags = append(tags, t.Labels.Tags)
		}
	}
	for _, own := range tags {
		for _, name := range []string{"timecode", "TIMECODE"} {
			if own[name] != "" {
				return own[name]
			}
		}
	}
	return ""
}

// MoveTimecode is the label of the frame that comes some time after the one with this label, in a video whose rate
// may have changed. It is empty for a label that the first rate cannot have.
func MoveTimecode(label string, by time.Duration, from, to Rational) string {
	var h, m, s, f int64
	var mark rune
	if n, _ := fmt.Sscanf(label, "%d:%d:%d%c%d", &h, &m, &s, &mark, &f); n != 5 || !from.Known() || !to.Known() {
		return ""
	}
	was, now := newCounter(from, mark != ':'), newCounter(to, mark != ':')
	if min(h, m, s, f) < 0 || h > 99 || m > 59 || s > 59 || f >= was.perSecond {
		return ""
	}
	minutes := 60*h + m
	frame := (60*minutes+s)*was.perSecond + f - was.dropped*(minutes-minutes/10) + int64(math.Round(by.Seconds()*from.Float()))
	frame = max(0, frame) * now.tenMinutes() / was.tenMinutes()
	if now.dropped > 0 {
		minute := 60*now.perSecond - now.dropped
		frame += now.dropped * (9*(frame/now.tenMinutes()) + max(0, frame%now.tenMinutes()-now.dropped)/minute)
	} else {
		mark = ':'
	}
	s = frame / now.perSecond
	return fmt.Sprintf("%02d:%02d:%02d%c%02d", s/3600%24, s/60%60, s%60, mark, frame%now.perSecond)
}

// counter is a way of labelling frames. Drop-frame skips some labels at each minute but the tenth, to keep up with the clock.
type counter struct{ perSecond, dropped int64 }

func newCounter(rate Rational, drops bool) counter {
	c := counter{perSecond: max(1, int64(math.Round(rate.Float())))}
	if drops && c.perSecond%30 == 0 {
		c.dropped = c.perSecond / 15
	}
	return c
}

func (c counter) tenMinutes() int64 { return 600*c.perSecond - 9*c.dropped }
