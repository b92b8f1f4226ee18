package media

import (
	"slices"
	"time"
)

// moment is too short to miss.
const moment = 50 * time.Millisecond

// Outside reports whether the track is audio that has ended by one time on the file's clock, or does not begin before another.
// The end of its last packet does not count.
func (t Track) Outside(from, to time.Duration) bool {
	return t.Kind == Audio && (t.Packets == 0 || t.End <= from+min(t.PacketLength(), moment) || t.Begin >= to)
}

// PacketLength is that of an average packet.
func (t Track) PacketLength() time.Duration {
	return (t.End - t.Begin) / time.Duration(max(1, t.Packets))
}

// Track is the one that has a stream's index, or else the zero one.
func (s Source) Track(stream int) (t Track) {
	if at := slices.IndexFunc(s.Tracks, func(t Track) bool { return t.Stream == stream }); at >= 0 {
		t = s.Tracks[at]
	}
	return t
}

// Within describes the part of a track between two times, taking its packets to be spread evenly.
func (t Track) Within(from, to time.Duration) Track {
	if t.Kind != Audio && t.Kind != Subtitle || t.End <= t.Begin {
		return t
	}
	begin, end := max(t.Begin, from), min(t.End, to)
	share := max(0, float64(end-begin)) / float64(t.End-t.Begin)
	t.Packets, t.Bytes = min(t.Packets, 1+int(share*float64(t.Packets))), int64(share*float64(t.Bytes))
	t.Begin, t.End, t.Early = begin, max(begin, end), 0
	return t
}

// Until is the source for a range that ends at a time. A track that is in a gap by then ends where that starts.
func (s Source) Until(to time.Duration) Source {
	s.Tracks = slices.Clone(s.Tracks)
	for i := range s.Tracks {
		t := &s.Tracks[i]
		if at := slices.IndexFunc(t.Gaps, func(g Gap) bool { return g.From < to && to <= g.To }); at >= 0 {
			t.End, t.Packets, t.Bytes = t.Gaps[at].From, t.Gaps[at].Packets, t.Gaps[at].Bytes
		}
	}
	return s
}

// ChaptersWithin gives the chapters between two times, cut to those. One that ends in the first moment is left out.
func (s Source) ChaptersWithin(from, to time.Duration) (list []Chapter) {
	for _, c := range s.ChapterList {
		// A trim moves to the next frame, so it may reach a moment into the chapter that was to end it.
		if c.Start < from && c.End <= from+moment || c.Start > from && c.Start >= to-moment {
			continue
		}
		c.Start = max(c.Start, from)
		c.End = max(c.Start, min(c.End, to))
		list = append(list, c)
	}
	return list
}
