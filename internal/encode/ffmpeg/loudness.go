package ffmpeg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// Level is the filter chain that makes a levelling of audio at a sample rate. The limiter works at
// four times the usual rates, where the samples show the peaks that lie between those of the track.
func Level(l media.Levelling, sampleRate int) string {
	gain := fmt.Sprintf("volume=%.2fdB:precision=double", l.Gain)
	if l.Ceiling == nil {
		return gain
	}
	sampleRate = cmp.Or(sampleRate, plan.MixRate)
	return fmt.Sprintf("%s,aresample=%d,alimiter=limit=%.5f:attack=5:release=80:level=0:latency=1,aresample=%d",
		gain, max(sampleRate, 192_000), math.Pow(10, *l.Ceiling/20), sampleRate)
}

// meter is the filter that logs a summary by EBU R128 as it ends, and metering are the options that let it be heard.
const meter = "ebur128=peak=true:framelog=verbose"

var (
	metering = []string{"-v", "level+info", "-f", "null", "-"}
	summary  = regexp.MustCompile(`(?s)Summary:.*?\sI:\s+(\S+) LUFS.*?\sPeak:\s+(\S+) dBFS`)
)

// MeasureTrack gives the loudness, in LUFS, and the true peak, in dBTP, of what a track's encoder would be given.
// It also gives what Remixed does.
func (j Job) MeasureTrack(ctx context.Context, runner Runner, t plan.Track) (loudness, peak float64, remixed int, _ error) {
	log, err := j.Track(t, measured).Log(ctx, runner, nil)
	if remixed = Remixed(log, t); remixed > 0 {
		_, log, err = j.Remix(t, t.Widest(remixed), measured).logs(ctx, runner)
	}
	if err == nil {
		loudness, peak, err = readSummary(log)
	}
	return loudness, peak, remixed, err
}

// MeasureFile gives the loudness and the true peak of an encoded track.
func (j Job) MeasureFile(ctx context.Context, runner Runner, path string) (loudness, peak float64, _ error) {
	log, err := j.Tool.ffmpeg(withWarnings, input(path, "-format_whitelist", "mov,ogg,flac"), []string{"-af", meter}, metering).Log(ctx, runner, nil)
	if err != nil {
		return 0, 0, err
	}
	return readSummary(log)
}

// readSummary takes the last, since ffmpeg may make its filters once before it has audio for them.
func readSummary(log string) (loudness, peak float64, _ error) {
	const floor = -200 // JSON has no infinity
	if all := summary.FindAllStringSubmatch(log, -1); len(all) > 0 {
		loudness, errLoudness := strconv.ParseFloat(all[len(all)-1][1], 64)
		peak, errPeak := strconv.ParseFloat(all[len(all)-1][2], 64)
		if errLoudness == nil && errPeak == nil && loudness < math.Inf(1) && peak < math.Inf(1) {
			return max(floor, loudness), max(floor, peak), nil
		}
	}
	return 0, 0, errors.New("ffmpeg could not measure its loudness; leave out `recipe.audio.loudness`")
}
