package ffmpeg

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"headroom/internal/video/media"
)

// garbled is what decoders say of data that they cannot make sense of. It leaves out their complaints of
// missing references, which any seek into an open GOP brings.
var garbled = regexp.MustCompile(`(?i)error while decoding|damaged at|Error submitting packet to decoder|Decoding error|` +
	`corrupt decoded frame|concealing \d+|Error parsing NAL|Invalid NAL unit size|Error splitting the input|outside the valid range|CABAC_MAX_BIN`)

// Complaint is the first line of a decoding's log that may mean damage, if there is one.
func Complaint(log string) string {
	for line := range strings.Lines(log) {
		if garbled.MatchString(line) {
			return tidy(line)
		}
	}
	return ""
}

// Stretch is a part of one stream, on the source's clock.
type Stretch struct {
	Stream   int
	From, To time.Duration
	// Seeks are as in a task. The last is used.
	Seeks []time.Duration
}

// FindDamage decodes a stretch that ffmpeg complained of, packet by packet, to tell where the fault is.
// It returns nil if the faults lie outside it, as before the first keyframe of a recording.
func (t Tool) FindDamage(ctx context.Context, runner Runner, in Input, s Stretch, complaint string) (*media.Damage, error) {
	interval := "%" + seconds(s.To+time.Second)
	if len(s.Seeks) > 0 {
		interval = seconds(s.Seeks[len(s.Seeks)-1]) + interval
	}
	var found *media.Damage
	at, elsewhere := time.Duration(media.NoTimestamp), false
	args := []string{"-hide_banner", "-v", "level+info", "-of", "csv", "-select_streams", strconv.Itoa(s.Stream), "-read_intervals", interval,
		"-show_entries", "packet=pts_time,dts_time:frame=pts"}
	err := t.ffprobe(args, probedInput(in.Source, in.Path)).lines(ctx, runner, func(line string) (bool, error) {
		if times, ok := strings.CutPrefix(line, "packet,"); ok {
			for text := range strings.SplitSeq(times, ",") {
				if stated, err := time.ParseDuration(text + "s"); err == nil {
					at = stated
					break
				}
			}
		}
		switch failed := strings.Contains(line, "[error]"); {
		case found != nil || at == media.NoTimestamp:
		case at < s.From || at > s.To:
			elsewhere = elsewhere || failed || garbled.MatchString(line)
		case garbled.MatchString(line) || failed && !unreferenced.MatchString(line):
			found = &media.Damage{At: at, Words: tidy(line)}
		}
		return !strings.HasPrefix(line, "["), nil
	})
	if found == nil && !elsewhere { // some decoders fail without a word
		found = &media.Damage{At: s.From, Words: complaint + ", there or soon after"}
	}
	return found, err
}

var unreferenced = regexp.MustCompile(`(?i)mmco|reference|find ref|co located|short term|SEI`)
