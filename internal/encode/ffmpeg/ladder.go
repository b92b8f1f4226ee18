package ffmpeg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// cascade is the filter graph that takes the top rung's pictures from a chain, and gives each rung's at [rungN].
func (j Job) cascade(top string) string {
	graph, renditions := top, j.Plan.Renditions
	for i, r := range renditions[1:] {
		graph += fmt.Sprintf(",split[rung%d][below%[1]d];[below%[1]d]%s", i, strings.TrimPrefix(r.Finish, renditions[i].Finish+","))
	}
	return graph + fmt.Sprintf("[rung%d]", len(renditions)-1)
}

// rungArgs are the options that decode a task once, and map a stream for each rung.
func (j Job) rungArgs(t plan.Task) (args []string) {
	p := j.Plan
	graph := j.cascade(fmt.Sprintf("[0:%d]%s", p.Source.Video.Stream, j.filters(t, p.Renditions[0])))
	for i, r := range p.Renditions {
		label := fmt.Sprintf("[rung%d]", i)
		if upload := j.Codec.Upload(r.PixelFormat); upload != "" {
			graph, label = graph+fmt.Sprintf(";%s%s[sent%d]", label, upload, i), fmt.Sprintf("[sent%d]", i)
		}
		args = append(args, "-map", label)
	}
	return append([]string{"-filter_complex_threads", strconv.Itoa(p.Threads), "-filter_complex", graph}, args...)
}

// forStream narrows an encoder's options to one video stream of the output.
func forStream(stream int, args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if len(arg) > 1 && arg[0] == '-' && arg[1] >= 'a' && arg[1] <= 'z' {
			name, _, _ := strings.Cut(arg, ":")
			args[i] = name + ":v:" + strconv.Itoa(stream)
		}
	}
	return args
}

// JoinRungs is Join for a ladder. It writes each rung, and nothing else, to an MP4 of its own, named by one of the keys.
func (j Job) JoinRungs(dir, list string, keys []string) Command {
	args := slices.Concat(quiet, []string{"-copyts"}, chunkInput(list))
	for i, key := range keys {
		args = slices.Concat(args, []string{"-map", "0:" + strconv.Itoa(i), "-c", "copy"}, colourArgs(j.Plan.Renditions[i].Colour), j.isoArgs(), []string{"-f", "mp4", fileURL(key)})
	}
	command := j.Tool.ffmpeg(args)
	command.Dir = dir
	return command
}

// isoArgs are the options for the video of any MP4.
func (j Job) isoArgs() []string {
	args := []string{"-video_track_timescale", strconv.FormatInt(j.isoTimescale(), 10)}
	if j.Codec.Name == codec.HEVC.Name {
		args = append(args, "-tag:0", "hvc1") // Apple's players refuse the default, hev1
	}
	return args
}

func (j Job) isoTimescale() (timescale int64) {
	for timescale = j.Plan.TimeBase.Den; timescale < 10000; {
		timescale *= 2
	}
	return timescale
}

// Filtered is the size that a filter chain makes of a video's pictures.
func (t Tool) Filtered(ctx context.Context, v media.Video, chain string) (size media.Size, _ error) {
	graph := fmt.Sprintf("nullsrc=s=%dx%d:d=1,%s,%s", v.Cropped().Width, v.Cropped().Height, plan.Decoded(v), recipe.Spliced(chain))
	var listing strings.Builder
	if err := t.ffmpeg(quiet, []string{"-filter_complex", graph, "-frames:v", "1", "-c:v", "wrapped_avframe", "-f", "framecrc", "pipe:1"}).Run(ctx, Anywhere, &listing); err != nil {
		return size, fmt.Errorf("trying `recipe.video.filter`: %w", err)
	}
	for line := range strings.Lines(listing.String()) {
		_, _ = fmt.Sscanf(line, "#dimensions 0: %dx%d", &size.Width, &size.Height) // the other lines do not match
		if aspect, ok := strings.CutPrefix(line, "#sar 0: "); ok {
			size.PixelAspect = media.ParseRational(strings.TrimSpace(aspect))
		}
	}
	if size.Width < 1 || size.Height < 1 {
		return size, errors.New("`recipe.video.filter` gives no frame; try it with ffmpeg first")
	}
	return size, nil
}
