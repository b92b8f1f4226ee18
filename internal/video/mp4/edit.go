package mp4

import (
	"iter"
	"math"
	"math/bits"

	"headroom/internal/video/media"
)

// maxTime keeps sums of times from overflowing.
const maxTime = 1 << 60

// edit shows the samples from start to end, after a pause. All are in the track's ticks.
type edit struct {
	listed            bool
	pause, start, end int64
}

// readEdit reads an edit list of pauses followed by one stretch of the track.
func readEdit(s source, t *track, m *movie) (edit, error) {
	timescale, err := s.afterDates(t.boxes["mdhd"])
	if err != nil {
		return edit{}, err
	}
	// A longer list fails the check of its size.
	list, err := s.read(t.boxes["elst"], 256)
	if err != nil {
		return edit{}, err
	}
	width := 4
	if list.version() == 1 {
		width = 8
	}
	rows, rowBytes := list.u32(4), 2*width+4
	switch {
	case timescale <= 0:
		return edit{}, unsupported("a track has no time scale")
	case len(list) <= 8:
		return edit{end: math.MaxInt64}, nil
	case t.boxes["elst"].size != 8+rows*int64(rowBytes) || t.boxes["elst"].size > int64(len(list)):
		return edit{}, unsupported("an edit list is long or damaged")
	case m.timescale <= 0 || m.editsOff:
		return edit{}, unsupported("an edit list follows an empty track, or has no time scale")
	}
	e := edit{listed: true}
	for at := 8; at < len(list); at += rowBytes {
		length, start := rescale(list.number(at, width), timescale, m.timescale), list.i32(at+4)
		if width == 8 {
			start = list.i64(at + 8)
		}
		switch last := at+rowBytes == len(list); {
		case length < 0 || start < -1 || start > maxTime || e.pause > maxTime:
			return edit{}, unsupported("an edit list is damaged")
		case start == -1 && !last:
			e.pause += length
		case start >= 0 && last:
			e.start, e.end = start, start+length
		default:
			return edit{}, unsupported("a track has several edits, or only a pause")
		}
	}
	return e, nil
}

// rescale is n*to/from, to the nearest, or -1 if that is out of range.
func rescale(n, to, from int64) int64 {
	high, low := bits.Mul64(uint64(n), uint64(to))
	low, carry := bits.Add64(low, uint64(from/2), 0)
	if n < 0 || high+carry >= uint64(from) {
		return -1
	}
	if quotient, _ := bits.Div64(high+carry, low, uint64(from)); quotient <= maxTime {
		return int64(quotient)
	}
	return -1
}

func (e edit) hides(s sample) bool { return e.listed && (s.shown() < e.start || s.shown() >= e.end) }

// first is the number of the sample that decoding starts at: the last keyframe that is both decoded and
// shown by the start of the edit.
func (e edit) first(t *tables) int64 {
	key, latest := int64(-1), int64(0)
	for s := range t.all {
		if !e.listed || s.dts > e.start {
			break
		}
		if latest = s.number; s.key && s.shown() <= e.start {
			key = s.number
		}
	}
	if key < 0 && t.delays.rows == 0 {
		return latest
	}
	return max(key, 0)
}

// kept lists the samples that ffmpeg reads. It goes on to the keyframe that reaches the end of the edit,
// and where frames are reordered to the next, since frames stored after a keyframe may be shown before it.
func (e edit) kept(t *tables) iter.Seq[sample] {
	first := e.first(t)
	return func(yield func(sample) bool) {
		keysLeft := 1 + min(t.delays.rows, 1)
		for s := range t.all {
			if s.number < first {
				continue
			}
			if s.key && s.shown()+s.duration >= e.end {
				keysLeft--
			}
			if !yield(s) || keysLeft == 0 {
				return
			}
		}
	}
}

// origin is the time on the track's own clock that ffmpeg moves to the end of the pause. That is not the
// start of the edit, but the decoding time of the first sample in it, or for video its earliest frame if
// that is later. ok is false if the edit shows nothing.
func (e edit) origin(t *tables, k kind) (origin int64, ok bool) {
	if !e.listed {
		return 0, true
	}
	earliest := int64(-1)
	for s := range e.kept(t) {
		if e.hides(s) {
			continue
		}
		if !ok {
			origin, ok = s.dts, true
		}
		// ffmpeg takes a negative time here for none yet.
		if at := s.shown() - origin + e.pause; earliest < 0 || at < earliest {
			earliest = at
		}
	}
	if k == video {
		origin += max(earliest-e.pause, 0)
	}
	return origin, ok
}

// packets lists any track but audio.
func (e edit) packets(t *tables, k kind, visit func(media.Packet, int64)) error {
	origin, ok := e.origin(t, k)
	if !ok && k == video {
		return unsupported("its edit list shows no frame")
	}
	for s := range e.kept(t) {
		visit(s.packet(e.pause-origin, t.shift, e.hides(s)), s.end)
	}
	return nil
}

// audioPackets differs from packets because an edit cuts audio within a packet.
func (e edit) audioPackets(t *tables, visit func(media.Packet, int64)) {
	for s := range t.all {
		if s.shown() >= e.end {
			return
		}
		hidden := s.shown() < e.start && s.shown()+s.duration <= e.start
		if e.listed {
			s.duration = min(s.duration, e.end-s.shown())
		}
		visit(s.packet(e.pause-e.start, t.shift, hidden), s.end)
	}
}

func (s sample) packet(move, shift int64, hidden bool) media.Packet {
	return media.Packet{
		PTS: s.shown() + move, DTS: s.dts + move - shift, Duration: s.duration,
		Size: int32(min(s.size, math.MaxInt32)), Key: s.key, Hidden: hidden,
	}
}
