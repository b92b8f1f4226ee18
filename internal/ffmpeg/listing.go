package ffmpeg

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/media"
)

// Listing reads the list of packets that a chunk's command prints as it encodes. It is both the
// progress report and the evidence that the chunk is checked by, without a second process.
type Listing struct {
	// Payload is the bytes of all packets, and First those of the first.
	Payload, First int64
	// Header is the size and checksum of the parameter sets, and the picture's size.
	Header string
	// Complaint is the first thing the decoder said that may mean damage.
	Complaint string
	// Resized is the size of a picture that lost by being scaled to the first one's.
	Resized string

	base    media.Rational
	times   []int64
	partial []byte
}

// Write takes the output of ffmpeg's framecrc muxer, in pieces of any size.
func (l *Listing) Write(p []byte) (int, error) {
	l.partial = append(l.partial, p...)
	for {
		line, after, whole := bytes.Cut(l.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		l.read(strings.TrimSpace(string(line)))
		l.partial = after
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
	if len(l.times) == 0 {
		l.First = size
	}
	l.times, l.Payload = append(l.times, pts), l.Payload+size
}

// ReadLog takes what the decoder logged.
func (l *Listing) ReadLog(log string) { l.Complaint, l.Resized = Complaint(log), Resized(log) }

// Packets is the number read so far.
func (l *Listing) Packets() int { return len(l.times) }

// Follow runs a chunk's command, and reads its listing at intervals, calling tick after each.
// The listing goes through a file at path, because a pipe would wake this process for every frame.
func (l *Listing) Follow(ctx context.Context, c Command, runner Runner, path string, tick func()) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer os.Remove(path)
	defer file.Close()
	unread, err := os.Open(path)
	if err != nil {
		return err
	}
	defer unread.Close()
	ended := make(chan error)
	go func() {
		log, err := c.Log(ctx, runner, file)
		l.ReadLog(log)
		ended <- err
	}()
	// The first looks come quickly, because that is when the encoder starts its threads.
	for wait, running := 50*time.Millisecond, true; running; wait = min(wait*5/4, 500*time.Millisecond) {
		select {
		case err = <-ended:
			running = false
		case <-time.After(wait):
		}
		// What a failed read leaves out is missed by the count of frames.
		_, _ = io.Copy(l, unread)
		tick()
	}
	return err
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
