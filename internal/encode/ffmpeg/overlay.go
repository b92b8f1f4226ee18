package ffmpeg

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"headroom/internal/video/plan"
)

// Drawn holds the files on this machine that are drawn over the video. The commands of drawn.go make them.
type Drawn struct {
	// Text is a Matroska file of subtitles and their fonts, and Pictures a MOV of frames with alpha, a frame for each change.
	// Both are timed from the start of the source, as players show it.
	Text, Pictures string
	// Logo is a PNG in its final size.
	Logo string
}

// overlays is the filter chain that draws over a task's frames, which are timed from the plan's Origin.
func (j Job) overlays(t plan.Task) string {
	if j.Drawn == (Drawn{}) {
		return ""
	}
	canvas, out := j.Plan.Canvas(), j.Plan.Output()
	ahead := out.Zero - j.Plan.Source.Start
	video, graphic, _ := j.OverlayFormats()
	var filters []string
	lay := func(name, image, place string) {
		filters = append(filters, fmt.Sprintf("null[drawn_under_%[1]s];%[2]s,%[3]s[drawn_%[1]s];[drawn_under_%[1]s][drawn_%[1]s]overlay=%[4]s:format=%[5]s",
			name, image, canvas.Graphic(graphic), place, video))
	}
	if j.Drawn.Text != "" {
		filters = append(filters, j.text(ahead))
	}
	if j.Drawn.Pictures != "" {
		// Every frame of that file is a keyframe, so a seek gives the cue that is up. No picture may come after the last frame,
		// which overlay would repeat for it. Half a millisecond keeps a change clear of a tie with a frame.
		first, last := out.Base.Duration(out.Times[t.First]), out.Base.Duration(out.Times[t.First+t.Frames-1])
		lay("subtitles", fmt.Sprintf("movie=%s:f=mov:dec_threads=1:seek_point=%s,settb=AVTB,setpts=PTS-(%d),trim=end_pts=%d",
			filterValue(fileURL(j.Drawn.Pictures)), seconds(max(0, ahead+first-time.Second)), ahead.Microseconds()+500, last.Microseconds()), "(W-w)/2:H-h")
	}
	if j.Drawn.Logo != "" {
		lay("logo", "movie="+filterValue(fileURL(j.Drawn.Logo))+":f=png_pipe:dec_threads=1", logoPlace(canvas, j.Plan.Job.Recipe.Video.LogoPosition))
	}
	return strings.Join(filters, ",")
}

// text draws subtitles whose clock is some way ahead of the frames'.
func (j Job) text(ahead time.Duration) string {
	filter, canvas := "subtitles="+filterValue(fileURL(j.Drawn.Text)), j.Plan.Canvas()
	// A script is laid out for the pixels as they are stored, and plain text for square ones.
	if burnt, _ := j.Plan.Burnt(); canvas.PixelAspect.Float() != 1 && !(plan.Track{Track: burnt}).Scripted() && !scriptName.MatchString(j.Plan.Job.Recipe.Video.BurnSubtitles) {
		filter += fmt.Sprintf(":original_size=%.0fx%d", float64(canvas.Width)*canvas.PixelAspect.Float(), canvas.Height)
	}
	if ahead == 0 {
		return filter
	}
	// The filter rounds times down to milliseconds, and a microsecond keeps those that are whole.
	return fmt.Sprintf("settb=1/1000000000,setpts=PTS+(%d),%s,setpts=PTS-(%[1]d),settb=%[3]s", ahead+time.Microsecond, filter, j.Plan.Output().Base)
}

var scriptName = regexp.MustCompile(`(?i)\.(ass|ssa)$`)

// logoPlace leaves a margin of 3% of the picture's shorter side, as far as there is room.
func logoPlace(c plan.Canvas, position string) string {
	margin := 0.03 * min(float64(c.Width)*c.PixelAspect.Float(), float64(c.Height))
	x, y := fmt.Sprintf("min(%.0f,W-w)", margin/c.PixelAspect.Float()), fmt.Sprintf("min(%.0f,H-h)", margin)
	row, column, _ := strings.Cut(cmp.Or(position, "top-right"), "-")
	return fmt.Sprintf("x='%s':y='%s'",
		map[string]string{"left": x, "right": "W-w-" + x, "": "(W-w)/2"}[column], map[string]string{"top": y, "bottom": "H-h-" + y, "center": "(H-h)/2"}[row])
}

// OverlayFormats are the overlay filter's name for the format that it draws in, and the pixel format that it takes an image in.
// It fails where the output would keep more of the video than that holds.
func (j Job) OverlayFormats() (video, graphic string, err error) {
	under, output := j.Plan.Canvas().Format, j.Plan.Renditions[0].PixelFormat
	depth, chroma := min(under.Depth(), 10), max(under.Chroma(), 420)
	switch {
	case under.RGB():
		depth, video, graphic = 8, "gbrp", "gbrap"
	case depth <= 8:
		video, graphic = fmt.Sprint("yuv", chroma), fmt.Sprintf("yuva%dp", chroma)
	default:
		if j.Build.lavf < lavf61 {
			chroma = min(chroma, 422)
		}
		video, graphic = fmt.Sprintf("yuv%dp10", chroma), fmt.Sprintf("yuva%dp10le", chroma)
	}
	if depth < min(under.Depth(), output.Depth()) || chroma < min(under.Chroma(), output.Chroma()) {
		err = errors.New("this ffmpeg cannot lay an image over " + string(under) + " without loss; pass `recipe.video.filter` format=yuv422p10le")
	}
	return video, graphic, err
}

var (
	optionSyntax = regexp.MustCompile(`[\\':=\s]`)
	graphSyntax  = regexp.MustCompile(`[\\'\[\],;\s]`)
)

// filterValue escapes a text for a filter's options, and then for the graph.
func filterValue(text string) string {
	return graphSyntax.ReplaceAllString(optionSyntax.ReplaceAllString(text, `\$0`), `\$0`)
}
