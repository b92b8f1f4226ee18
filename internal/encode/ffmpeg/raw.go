package ffmpeg

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strconv"

	"headroom/internal/video/plan"
)

// decoder opens the file to decode all of its range, at the times and in the size that an encode would.
func (in Input) decoder() []string {
	args := toRange(in.Source)
	// Only the versions that apply a container's cropping report it, and only they know the option.
	if slices.Contains(in.Source.Video.Extras, "crop") {
		args = append(args, "-apply_cropping", "codec")
	}
	return append(args, timedInput(in.Source, in.Path, 0)...)
}

var decodeAll = []string{"-max_error_rate", "1"}

// Picture is the filter chain that gives every frame of the output as the encoder of a rendition was given it.
func (j Job) Picture(rendition int) string {
	return j.filters(plan.Task{Frames: j.Plan.Frames()}, j.Plan.Renditions[rendition])
}

// Scan is how a frame is flagged.
type Scan byte

// The scans, as showinfo spells them.
const (
	Progressive Scan = 'P'
	TopFirst    Scan = 'T'
	BottomFirst Scan = 'B'
)

var shownScan = regexp.MustCompile(`showinfo.* i:([PTB]) iskey:`)

// Pictures writes the raw frames that a filter chain makes of a file's video, and tells flagged the scan of each.
// It returns the decoder's first complaint, if it had one.
func (t Tool) Pictures(ctx context.Context, in Input, filter string, frames io.Writer, flagged func(Scan)) (string, error) {
	video := in.Source.Video
	options := decodeAll
	if plan.HoldsFrames(filter, video) {
		options = slices.Concat(options, keepFilters)
	}
	log, err := t.ffmpeg(informing, options, in.decoder(), []string{"-map", "0:" + strconv.Itoa(video.Stream),
		"-vf", filter + ",showinfo=checksum=0", "-fps_mode", "passthrough",
		"-enc_time_base", video.TimeBase.Fine().String(), "-f", "rawvideo", "pipe:1"},
	).inform(ctx, frames, shownScan, func(match []string) { flagged(Scan(match[1][0])) })
	return Complaint(log), err
}
