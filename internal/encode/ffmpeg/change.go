package ffmpeg

import (
	"fmt"
	"regexp"
	"strconv"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// A stream can change its format midway, which no packet shows, and which each version of ffmpeg logs in
// other words, if at all. So an expression in a filter prints a number as a warning, with a mark in front.
var (
	changed   = regexp.MustCompile(`(?m)\b710{10}\.0+\s*$`)
	restarted = regexp.MustCompile(`(?m)\b72(\d{2})\d{9}\.0+\s*$`)
)

// watchSize is a filter that reports pictures which have more pixels than the video's first, or another shape.
// It gives all the first's size: a scaler after it would not notice a change where ffmpeg keeps its filters.
func watchSize(v media.Video) string {
	return fmt.Sprintf(`scale=w='%[1]d+0*if(gt(iw,%[1]d)+gt(ih,%[2]d)+gt(abs(dar/%[3]g-1),%[4]g),print(71e10,24))':h=%[2]d:eval=frame`,
		v.Width, v.Height, v.Shape(), media.ShapeTolerance)
}

// watchFields is a filter that passes frames on as they are, and reports those that are flagged as interlaced.
const watchFields = `select='1+0*if(not(eq(interlace_type,PROGRESSIVE)),print(71e10,24))'`

// watchAudio is a filter that leaves audio as it is. ffmpeg makes its filters anew at each change of format,
// and each time this one reports the channels.
const watchAudio = `volume=volume='1+0*if(eq(n,0),print(72e11+nb_channels*1e9+mod(floor(abs(t)*1000),1e9),24))':eval=frame`

// Remixed is the most channels that a track had, if the log of its encoding shows a change of format, and otherwise 0.
// A trim can start after the change, with other channels than the header states.
func Remixed(log string, t plan.Track) (channels int) {
	matches := restarted.FindAllStringSubmatch(log, -1)
	for _, match := range matches {
		if n, _ := strconv.Atoi(match[1]); len(matches) > 1 || n != t.Channels {
			channels = max(channels, n)
		}
	}
	return channels
}
