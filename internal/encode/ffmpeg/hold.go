package ffmpeg

import (
	"math"
	"slices"
	"strings"
	"time"

	"headroom/internal/video/media"
)

// HoldSlack is how far the stated length of a last frame may be off. Many muxers make it up from the frame rate.
const HoldSlack = 150 * time.Millisecond

// EndsWithVideo reports whether no other track reaches the end that the header states, which is then the video's.
func (p *Probed) EndsWithVideo() bool {
	return !slices.ContainsFunc(p.Source.Tracks, func(t media.Track) bool { return t.Packets > 0 && t.End > p.End-HoldSlack })
}

// holdLastFrame gives the last frame of a Matroska file the length that only the header states.
// A block seldom has a duration, so that ffmpeg gives each packet the usual one.
func (p *Probed) holdLastFrame() {
	frames, base := p.Index.Frames, p.Source.Video.TimeBase
	if !strings.HasPrefix(p.Source.Format, "matroska") || len(frames) == 0 || p.Source.Damage != nil {
		return
	}
	var end time.Duration
	clock := p.header.Streams[p.Source.Video.Stream].Tags["DURATION"] // such as 00:01:02.500000000
	if tagged, err := time.ParseDuration(strings.Replace(strings.Replace(clock, ":", "h", 1), ":", "m", 1) + "s"); err == nil {
		end = tagged
	} else if p.EndsWithVideo() {
		end = p.End
	}
	// A tag that an editor carried over from a longer file can lie past the end.
	last := &frames[len(frames)-1]
	if hold := end - base.Duration(last.PTS); end <= p.End+HoldSlack && hold > base.Duration(p.Index.LastHold())+HoldSlack {
		last.Duration = int32(min(base.Ticks(hold), math.MaxInt32))
	}
}
