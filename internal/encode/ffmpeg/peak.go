package ffmpeg

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

var peakLevel = regexp.MustCompile(`Peak level dB: (\S+)`)

// Overload is by how many decibels a track must be turned down so that it does not clip. Floating-point PCM can
// lie above full scale, where a lossless codec of integers has no room. Any other track costs nothing here.
func (j Job) Overload(ctx context.Context, runner Runner, t plan.Track) (float64, error) {
	if !strings.HasPrefix(t.Codec, "pcm_f") || !recipe.Lossless(t.Convert) || strings.HasPrefix(t.Convert, "pcm_f") || t.Mix != nil {
		return 0, nil
	}
	from, stated := t.Speakers()
	filter := j.placed(t.Stream) + j.conform(t, from, stated) + ",aformat=sample_fmts=dblp,astats=measure_perchannel=none:measure_overall=Peak_level"
	output := []string{"-v", "level+info", "-map", "0:" + strconv.Itoa(t.Stream), "-af", j.shifted() + filter, "-f", "null", "-"}
	log, err := j.Tool.ffmpeg(j.audioInput(), output).Log(ctx, runner, nil)
	if err != nil {
		return 0, err
	}
	// The last report is the filter's: a tag comes earlier in the log.
	for _, match := range slices.Backward(peakLevel.FindAllStringSubmatch(log, -1)) {
		if peak, err := strconv.ParseFloat(match[1], 64); err == nil && peak < math.Inf(1) {
			return max(0, math.Ceil(peak*10-0.001)/10), nil
		}
	}
	return 0, fmt.Errorf("its peak level cannot be measured, so %s might clip it; write .mkv or .mov with the audio copied", t.Convert)
}

// TurnDown is the filter that makes audio quieter by some decibels.
func TurnDown(decibels float64) string {
	return fmt.Sprintf("volume=%.1fdB:precision=double", -decibels)
}
