package ffmpeg

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// Cue is one packet of subtitles.
type Cue struct {
	// At is on the file's clock. Length is 0 where none is stated.
	At, Length time.Duration
	// Checksum is that of its packet.
	Checksum string
}

// Cues lists the cues of some subtitle tracks, in one reading of the file: all, or from about one time to another.
func (t Tool) Cues(ctx context.Context, in Input, tracks []media.Track, within *plan.Trim) ([][]Cue, error) {
	open, stdin := openTracks(in, tracks, cmp.Or(within, &plan.Trim{From: in.Source.Start}).From, 0)
	list := t.ffmpeg(withWarnings, decodeAll, open, upTo(within, 0), []string{"-c", "copy", "-copyinkf", "-f", "framecrc", "pipe:1"})
	list.Stdin = stdin
	var listing strings.Builder
	err := list.Run(ctx, Anywhere, &listing)
	return parseCues(listing.String(), len(tracks)), err
}

// parseCues reads the output of the framecrc muxer. It leaves out empty packets.
func parseCues(listing string, streams int) [][]Cue {
	cues, bases := make([][]Cue, streams), map[string]media.Rational{}
	for line := range strings.Lines(listing) {
		line = strings.ReplaceAll(strings.TrimSpace(line), " ", "")
		if header, ok := strings.CutPrefix(line, "#tb"); ok {
			stream, base, _ := strings.Cut(header, ":")
			bases[stream] = media.ParseRational(base)
		}
		// stream, dts, pts, duration, size, checksum
		fields := strings.Split(line, ",")
		if len(fields) < 6 || fields[4] == "0" || !bases[fields[0]].Known() {
			continue
		}
		stream, errStream := strconv.Atoi(fields[0])
		pts, errPTS := strconv.ParseInt(fields[2], 10, 64)
		length, _ := strconv.ParseInt(fields[3], 10, 64)
		if base := bases[fields[0]]; errStream == nil && errPTS == nil && stream >= 0 && stream < streams {
			cues[stream] = append(cues[stream], Cue{base.Duration(pts), base.Duration(length), fields[5]})
		}
	}
	return cues
}
