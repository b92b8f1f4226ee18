package ffmpeg

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// lavf60 is the version of libavformat in ffmpeg 6.0.
const lavf60 = 6003

// Opus counts its priming at opusRate. opusPriming is that of libopus.
const (
	opusRate    = 48000
	opusPriming = 312 * time.Second / opusRate
)

var delayLine = regexp.MustCompile(`Stream #0:(\d+).*: Audio: opus.*, delay (\d+)`)

// readDelays finds the priming of a source's tracks of Opus, where primingArgs will need it. Such an ffprobe only logs it.
func (t Tool) readDelays(ctx context.Context, path string, probed *Probed) error {
	if !slices.ContainsFunc(probed.header.Streams, func(s probeStream) bool { return s.Codec == "opus" && s.Padding == nil }) {
		return nil
	}
	args := []string{"-hide_banner", "-v", "verbose"}
	return t.ffprobe(args, probedInput(probed.Source, path)).lines(ctx, Anywhere, func(line string) (bool, error) {
		match := delayLine.FindStringSubmatch(line)
		for i, track := range probed.Source.Tracks {
			if match != nil && match[1] == strconv.Itoa(track.Stream) {
				samples, _ := strconv.Atoi(match[2])
				probed.Source.Tracks[i].Delay = time.Duration(samples) * time.Second / opusRate
			}
		}
		return match != nil, nil
	})
}

// primingArgs keep a track at its time in Matroska.
func (j Job) primingArgs(stream int, t plan.Track) []string {
	shift := func(by string) []string {
		return []string{"-bsf:" + strconv.Itoa(stream), "setts=pts=PTS" + by + ":dts=DTS" + by}
	}
	delay := t.Delay
	switch t.Convert {
	case "":
	case "opus":
		delay = opusPriming
	case "vorbis": // Its first packet gives no samples, and Ogg puts that at zero, not before.
		return shift(`-if(N\,ld(0)\,st(0\,DURATION))`)
	default:
		return nil
	}
	// Matroska states the priming of Opus, and its readers take that off every timestamp. Before 6.0, ffmpeg states it
	// without adding it to them, so the audio would come earlier with each copy.
	if delay == 0 || j.Build.lavf >= lavf60 {
		return nil
	}
	// The filter is handed Matroska's milliseconds, whatever time base it is told of.
	return shift("+" + strconv.FormatInt(delay.Round(time.Millisecond).Milliseconds(), 10))
}

// matroskaShift is how much later than planned all of a Matroska file comes. It has no time before zero, so ffmpeg
// moves every stream to make room for the priming and the hidden packets of audio. It leaves the chapters where they were.
func (j Job) matroskaShift() (shift time.Duration) {
	for _, t := range j.Plan.Tracks {
		if t.Kind == media.Audio && !t.Apart() {
			shift = max(shift, t.Early-t.Delay-(j.Plan.Source.Start-j.Plan.Origin()))
		}
	}
	return shift
}
