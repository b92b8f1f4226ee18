package ffmpeg

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// inBars finds what the filters that watch the bars print.
var inBars = regexp.MustCompile(`(?m)\b` + plan.BarsMark + `\.0+\s*$`)

// Look is some of a video's frames.
type Look struct {
	// From and To are on the file's clock. Seek, if set, is where to start decoding.
	From, To time.Duration
	Seek     *time.Duration
	// Keyframes leaves out the others, and One all but the first.
	Keyframes, One bool
}

// NewBrightness is for the frames that AddBrightness gives.
func NewBrightness(v media.Video) *media.Brightness {
	return media.NewBrightness(v.Whole(), map[string]int{"tv": 16}[plan.Levels(v)])
}

// AddBrightness decodes some frames, upright and in the plan's size.
func (t Tool) AddBrightness(ctx context.Context, in Input, look Look, seen *media.Brightness) error {
	v := in.Source.Video
	var before, after []string
	if look.Seek != nil {
		before = []string{"-noaccurate_seek", "-seek_timestamp", "1", "-ss", seconds(*look.Seek)}
	}
	if look.Keyframes && v.Codec == "vp9" { // whose decoder skips nothing
		before = append(before, "-discard", "nokey")
	} else if look.Keyframes {
		before = append(before, "-skip_frame", "nokey")
	}
	if look.One {
		after = []string{"-frames:v", "1"}
	}
	filter := fmt.Sprintf("trim=start=%s:end=%s,%s,scale=in_range=%[4]s:out_range=%[4]s,format=yuv420p,extractplanes=y",
		seconds(look.From), seconds(look.To+time.Millisecond), plan.SteadyChain(v), plan.Levels(v))
	frames := &frameWriter{frame: make([]byte, 0, v.Width*v.Height), take: seen.Add}
	err := t.ffmpeg(quiet, decodeAll, before, in.decoder(), []string{"-map", "0:" + strconv.Itoa(v.Stream), "-vf", filter}, after,
		[]string{"-fps_mode", "passthrough", "-enc_time_base", v.TimeBase.Fine().String(), "-f", "rawvideo", "pipe:1"}).Run(ctx, Anywhere, frames)
	if err != nil {
		return fmt.Errorf("looking for black bars: %w", err)
	}
	return nil
}

// frameWriter cuts what is written into frames as large as its buffer.
type frameWriter struct {
	frame []byte
	take  func([]byte)
}

func (w *frameWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), cap(w.frame)-len(w.frame))
		if w.frame, rest = append(w.frame, rest[:n]...), rest[n:]; len(w.frame) == cap(w.frame) {
			w.take(w.frame)
			w.frame = w.frame[:0]
		}
	}
	return len(p), nil
}
