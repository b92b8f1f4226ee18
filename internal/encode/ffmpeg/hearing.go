package ffmpeg

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// SampleRate is that of Samples, in hertz.
const SampleRate = 48000

var shownSamples = regexp.MustCompile(`ashowinfo.* pts:(-?\d+) .* rate:([1-9]\d*) nb_samples:(\d+) `)

// Hearing says how to turn an audio track into samples.
type Hearing struct {
	Stream int
	// Zero is the time on the file's clock of the first sample. It lies before the track's start.
	Zero time.Duration
	// Channels is the number to give. Layout names their speakers, unless it is empty.
	Channels int
	Layout   media.Layout
	// Mix is the filter chain that makes that layout. Without one, the channels are taken in their order.
	Mix string
	// BassOnly keeps little of the LFE channel, as lossy codecs do.
	BassOnly bool
	// Drift is how far the samples may stray from their timestamps before some are added or dropped.
	Drift time.Duration
	// Trim, if set, is the only part to read. Some of what comes before it may be heard too.
	Trim *plan.Trim
	// Packet hears when each packet starts, counted from Zero, and how long its samples last.
	Packet func(at, length time.Duration)
}

// MixTo is the Mix that ffmpeg itself would make of any layout. It leaves audio that has the layout as it is.
func MixTo(to media.Layout) string { return "aformat=channel_layouts=" + to.String() }

// Mixes lists the ways in which an encode, or plain ffmpeg, may have made one track's channels of another's.
// The likeliest comes first.
func Mixes(source, output media.Track, planned bool) []string {
	from, known := source.Speakers()
	to, stated := output.Speakers()
	switch {
	case len(from) == len(to) && known && from.Placed() && !stated: // the output has the channels in their order
		return []string{MixTo(from)}
	case !to.Placed() || len(from) == len(to) && !known:
		return []string{""}
	case slices.Equal(from, to) && planned && slices.Contains(changeable, source.Codec):
		// A broadcast can go on in more channels, which Remix turns down as it mixes them.
		return []string{MixTo(to), "aresample=rematrix_maxval=1," + MixTo(to)}
	case slices.Equal(from, to):
		return []string{MixTo(to)}
	}
	pan := Pan(from, to)
	if known && from.Placed() && slices.Contains(changeable, source.Codec) {
		pan = MixTo(from) + "," + pan
	}
	if planned || len(from) > 8 || !from.Placed() {
		return []string{pan, MixTo(to)}
	}
	return []string{MixTo(to), pan}
}

// Samples writes a track as interleaved little-endian float32, with silence where it has no packets.
// It returns the decoder's first complaint, if it had one.
func (t Tool) Samples(ctx context.Context, in Input, h Hearing, samples io.Writer) (string, error) {
	mix := []string{"-af", "aformat=sample_fmts=flt," + h.Mix}
	if h.Mix == "" {
		mix = []string{"-af", "aformat=sample_fmts=flt", "-ac", strconv.Itoa(h.Channels)}
	}
	zero, _ := splitOrigin(in.Source, h.Trim, h.Zero)
	if h.Trim != nil {
		mix[1] = shiftAudio(in.Source, h.Trim, h.Zero) + mix[1] + ",atrim=start=0" + endAt(h.Trim, h.Zero)
	}
	filter := fmt.Sprintf("ashowinfo,aresample=%d:async=1:first_pts=0:min_hard_comp=%s", SampleRate, seconds(h.Drift))
	if h.BassOnly && slices.Contains(h.Layout, "LFE") {
		// NUT keeps no layout.
		filter = fmt.Sprintf("channelmap=channel_layout=%s,%s,lowpass=f=80:c=LFE,lowpass=f=80:c=LFE", h.Layout, filter)
	}
	decode := t.ffmpeg(withWarnings, decodeAll, toAudio(in.Source, h.Trim), timedInput(in.Source, in.Path, zero),
		[]string{"-map", "0:" + strconv.Itoa(h.Stream), "-map_metadata", "-1", "-map_chapters", "-1"},
		mix, []string{"-c:a", "pcm_f32le", "-f", "nut", "pipe:1"})
	// A second process resamples and fills the gaps. The first builds its filters anew where a broadcast changes
	// its channels, and would lose the samples that they hold, and fill from zero again.
	place := t.ffmpeg(informing, []string{"-copyts", "-f", "nut", "-i", "pipe:0", "-af", filter, "-f", "f32le", "pipe:1"})
	reader, writer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	place.Stdin = reader
	placed := make(chan error)
	go func() {
		_, err := place.inform(ctx, samples, shownSamples, func(match []string) {
			tick := media.ParseRational("1/" + match[2])
			pts, _ := strconv.ParseInt(match[1], 10, 64)
			count, _ := strconv.ParseInt(match[3], 10, 64)
			h.Packet(tick.Duration(pts), tick.Duration(count))
		})
		_ = reader.Close()
		placed <- err
	}()
	log, err := decode.Log(ctx, Anywhere, writer)
	_ = writer.Close()
	if errPlace := <-placed; err == nil {
		err = errPlace
	}
	return Complaint(log), err
}
