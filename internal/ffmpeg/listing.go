package ffmpeg

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/media"
)

// Listing reads the list of packets that a chunk's command prints as it encodes. It is both the
// progress report and the evidence that the chunk is checked by, without a second process.
type Listing struct {
	// OnPacket, if set, is called with the number of packets so far.
	OnPacket func(count int)
	// Payload is the bytes of all packets.
	Payload int64
	// Header is the size and checksum of the parameter sets, and the picture's size.
	Header string

	base    media.Rational
	times   []int64
	partial []byte
}

// Write takes the output of ffmpeg's framecrc muxer, in pieces of any size.
func (l *Listing) Write(p []byte) (int, error) {
	rest := append(l.partial, p...)
	for {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		if !whole {
			l.partial = rest
			return len(p), nil
		}
		l.read(strings.TrimSpace(string(line)))
		rest = after
	}
}

func (l *Listing) read(line string) {
	switch name, value, _ := strings.Cut(line, " 0: "); name {
	case "#tb":
		l.base = media.ParseRational(value)
	case "#extradata", "#dimensions":
		l.Header += strings.ReplaceAll(value, " ", "") + ";"
	}
	// stream, dts, pts, duration, size, checksum
	fields := strings.Split(line, ",")
	if len(fields) < 6 || fields[0] != "0" {
		return
	}
	pts, errPTS := strconv.ParseInt(strings.TrimSpace(fields[2]), 10, 64)
	size, errSize := strconv.ParseInt(strings.TrimSpace(fields[4]), 10, 64)
	if errPTS != nil || errSize != nil || !l.base.Known() {
		return
	}
	l.times, l.Payload = append(l.times, pts), l.Payload+size
	if l.OnPacket != nil {
		l.OnPacket(len(l.times))
	}
}

// Times lists when each frame is shown, counted from the first.
func (l *Listing) Times() []time.Duration {
	slices.Sort(l.times)
	times := make([]time.Duration, len(l.times))
	for i, pts := range l.times {
		times[i] = l.base.Duration(pts - l.times[0])
	}
	return times
}
