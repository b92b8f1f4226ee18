package ffmpeg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// Absolute is a path that ffmpeg can open from any directory.
func Absolute(path string) string { return absolute(path) }

// ShrinkLogo writes an image as the Logo of Drawn. One of the picture's own size covers that. Any other
// is at most a fifth of its width and a sixth of its height, and is never enlarged.
func (j Job) ShrinkLogo(ctx context.Context, image []byte, to string) error {
	c := j.Plan.Canvas()
	shown := float64(c.Width) * c.PixelAspect.Float()
	factor := fmt.Sprintf("if(eq(iw,%.0f)*eq(ih,%d),1,min(1,min(%g/iw,%g/ih)))", shown, c.Height, shown/5, float64(c.Height)/6)
	// The colour of a transparent pixel must not seep into its neighbours.
	filter := fmt.Sprintf("format=gbrap,premultiply=inplace=1,scale=w='max(1,round(iw*%s/%g))':h='max(1,round(ih*%[1]s))':flags=area,"+
		"unpremultiply=inplace=1,format=rgba,pad=ceil(iw/2)*2:ceil(ih/2)*2:color=black@0", factor, c.PixelAspect.Float())
	command := j.Tool.ffmpeg(quiet, []string{"-xerror", "-protocol_whitelist", "pipe", "-format_whitelist", "png_pipe,apng,jpeg_pipe,webp_pipe,bmp_pipe,gif,gif_pipe",
		"-i", "pipe:0", "-frames:v", "1", "-vf", filter, "-c:v", "png", "-f", "image2pipe", fileURL(to)})
	command.Stdin = bytes.NewReader(image)
	return command.Run(ctx, Anywhere, nil)
}

// ErrNoCues means that some subtitles have none. ffmpeg cannot open the Matroska file that it writes of those.
var ErrNoCues = errors.New("it has no cues")

// writeCues adds a Matroska file to a command, with the cues that some options pick and any fonts, and runs that.
// It keeps the cues' times as they are, also before zero.
func writeCues(ctx context.Context, command Command, cues, fonts []string, to string) error {
	command.Args = slices.Concat(command.Args, cues, fonts,
		[]string{"-map_metadata:g", "-1", "-map_chapters", "-1", "-avoid_negative_ts", "disabled", "-f", "matroska", fileURL(to)},
		cues, []string{"-f", "framecrc", "pipe:1"})
	var written Listing
	if err := command.Run(ctx, Anywhere, &written); err != nil || written.Packets() > 0 {
		return err
	}
	return ErrNoCues
}

// ExtractSubtitles writes a track of the source to a Matroska file, with the fonts that a script may need.
// Of a trim it takes the cue that is up at the start too.
func (j Job) ExtractSubtitles(ctx context.Context, t media.Track, to string) (err error) {
	in, trim := j.TextInput(), j.Plan.Timing.Trim
	lead := SubtitleLead{Seek: in.Source.Start}
	if trim != nil {
		if lead, err = j.Tool.FindSubtitleLead(ctx, Anywhere, in, t, *trim); err != nil {
			return err
		}
	}
	cues, fonts := append(upTo(trim, in.Source.Start), "-map", "0:"+strconv.Itoa(t.Stream), "-c", "copy", "-copyinkf"), []string(nil)
	if (plan.Track{Track: t}).Scripted() {
		fonts = []string{"-map", "0:t?"}
	} else if t.Worded() {
		cues = append(cues, "-c:s", "ass")
	}
	return writeCues(ctx, j.Tool.ffmpeg(quiet, seekTo(in.Source, lead.Seek), timedInput(in.Source, in.Path, in.Source.Start)), cues, fonts, to)
}

// IsPGS reports whether a subtitle file holds a Blu-ray's pictures.
func IsPGS(file []byte) bool { return bytes.HasPrefix(file, []byte("PG")) }

// WrapSubtitles is ExtractSubtitles for a subtitle file. It takes the fonts from another Matroska file, if one is named.
func (t Tool) WrapSubtitles(ctx context.Context, file []byte, fonts, to string) error {
	in := []string{"-xerror", "-copyts", "-protocol_whitelist", "pipe", "-format_whitelist", "srt,ass,webvtt,sup", "-i", "pipe:0"}
	cues, attached := []string{"-map", "0:s:0", "-c", "copy"}, []string(nil)
	if !IsPGS(file) {
		cues = append(cues, "-c:s", "ass")
	}
	if fonts != "" {
		in, attached = append(in, matroskaInput(fonts)...), []string{"-map", "1:t?"}
	}
	command := t.ffmpeg(quiet, in)
	command.Stdin = bytes.NewReader(file)
	return writeCues(ctx, command, cues, attached, to)
}

func matroskaInput(path string, options ...string) []string {
	return input(path, append(options, "-f", "matroska")...)
}

// RecolourSubtitles rewrites a file of text subtitles for an HDR video.
func (j Job) RecolourSubtitles(ctx context.Context, from, to string) error {
	var script strings.Builder
	if err := j.Tool.ffmpeg(quiet, []string{"-copyts"}, matroskaInput(from), []string{"-map", "0:s:0", "-c", "copy", "-f", "ass", "pipe:1"}).Run(ctx, Anywhere, &script); err != nil {
		return err
	}
	return j.Tool.WrapSubtitles(ctx, []byte(j.Plan.Canvas().InHDR(script.String())), from, to)
}

// RenderSubtitles makes the Pictures of Drawn from a file of picture subtitles. Their whole frame is fitted into the picture,
// so that a crop cuts off none of them.
func (j Job) RenderSubtitles(ctx context.Context, from, to string) error {
	var report strings.Builder
	err := j.Tool.ffprobe([]string{"-v", "error", "-of", "csv=p=0:s=,", "-select_streams", "s:0", "-show_entries", "stream=codec_name,width,height"},
		matroskaInput(from)).Run(ctx, Anywhere, &report)
	codec, sides, _ := strings.Cut(report.String(), ",")
	if err != nil || codec == "" {
		return cmp.Or(err, errors.New("it holds no subtitles"))
	}
	video, c := j.Plan.Source.Video, j.Plan.Canvas()
	var width, height int
	_, _ = fmt.Sscanf(sides, "%d,%d", &width, &height) // a broadcast and a DVD do not say
	shape, canvas := video.Coded().Shape(), []string(nil)
	switch {
	case height > 0 && width == video.Coded().Width: // the video may have been cropped before
		shape *= float64(video.Coded().Height) / float64(height)
	case height > 0 && codec == "hdmv_pgs_subtitle":
		shape = float64(width) / float64(height)
	case height == 0 && codec == "dvd_subtitle":
		canvas = []string{"-canvas_size", fmt.Sprintf("%dx%d", video.Coded().Width, video.Coded().Height)}
	}
	even := func(side int, share float64) int { return max(2, 2*int(math.Round(float64(side/2)*min(1, share)))) }
	width, height = even(c.Width, shape/c.Shape()), even(c.Height, c.Shape()/shape)
	// A blank frame at zero gives every seek a frame to land on. Frames that share a time are moved a tick apart, so ticks are short.
	graph := fmt.Sprintf("color=black@0:s=%dx%d:d=0.001,format=argb,setsar=1[blank];[0:s:0]scale=%[1]d:%[2]d:flags=bilinear,format=argb,setsar=1[cues];[blank][cues]interleave",
		width, height)
	return j.Tool.ffmpeg(quiet, slices.Concat([]string{"-copyts"}, matroskaInput(from, canvas...)), []string{"-filter_complex", graph,
		"-fps_mode", "passthrough", "-enc_time_base", "1/100000", "-c:v", "qtrle", "-g", "1", "-use_editlist", "0", "-f", "mov", fileURL(to)}).Run(ctx, Anywhere, nil)
}

var noGlyph = regexp.MustCompile(`failed to find any fallback with glyph 0x([0-9A-Fa-f]+)`)

// MissingGlyph is a character of the Text of Drawn that no font here has, or 0. It draws the subtitles twice a second, on a tiny frame.
func (j Job) MissingGlyph(ctx context.Context) (missing rune, _ error) {
	from := j.Plan.Origin() - j.Plan.Source.Start
	graph := fmt.Sprintf("color=s=64x36:r=2:d=%s,setpts=PTS+%s/TB,subtitles=%s",
		seconds(j.Plan.Lead()+j.Plan.At(j.Plan.Frames())), seconds(from), filterValue(fileURL(j.Drawn.Text)))
	err := j.Tool.ffmpeg(withWarnings, []string{"-filter_complex", graph, "-fps_mode", "passthrough", "-f", "null", "-"}).lines(ctx, Anywhere, func(line string) (bool, error) {
		if match := noGlyph.FindStringSubmatch(line); match != nil && missing == 0 {
			code, _ := strconv.ParseInt(match[1], 16, 32)
			missing = rune(code)
		}
		return false, nil
	})
	return missing, err
}

// RequireLibass says if ffmpeg is known to be unable to draw text subtitles.
func (t Tool) RequireLibass(ctx context.Context) error {
	if has, err := t.listed(ctx, "-filters", "subtitles"); err == nil && !has {
		return fmt.Errorf("%s was built without libass, which `recipe.video.burnSubtitles` needs for text; pass another with `ffmpeg`", t.FFmpeg)
	}
	return nil
}
