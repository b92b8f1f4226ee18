package planner

import (
	"context"
	"errors"
	"slices"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// ErrBars means that a frame has picture in what samples had shown to be black bars.
var ErrBars = errors.New("a frame has picture where the samples had black bars")

// describePicture adds what the recipe's crop needs to know of a source.
func (p Planner) describePicture(ctx context.Context, read reading) (err error) {
	switch video := &read.Source.Video; p.Recipe.Video.Crop {
	case "":
	case recipe.Auto:
		var picture media.Area
		picture, video.Bars, err = p.findBars(ctx, read)
		video.Crop = plan.FoundCrop(p.Recipe.Video, *video, picture)
	default:
		video.Crop, err = plan.GivenCrop(p.Recipe.Video, *video)
	}
	return err
}

// findBars looks at the keyframes, which is where an encoder starts most scenes. The chunks see every frame, and fail with ErrBars
// if those have misled it. Then it looks at every frame itself, as it does where the keyframes are too few or all black.
func (p Planner) findBars(ctx context.Context, read reading) (picture media.Area, bars media.Bars, err error) {
	in, frames := ffmpeg.Input{Path: read.input, Source: read.Source}, read.Index.Frames
	kept, err := plan.Job{Recipe: p.Recipe}.Range(read.Source, read.Index)
	if err != nil || len(frames) == 0 {
		return picture, bars, err
	}
	base := in.Source.Video.TimeBase
	all := ffmpeg.Look{From: base.Duration(frames[0].PTS), To: base.Duration(frames[len(frames)-1].PTS)}
	if kept != nil {
		all = ffmpeg.Look{From: kept.From, To: kept.To - base.Duration(1), Seek: kept.Seek}
	}
	seen := ffmpeg.NewBrightness(in.Source.Video)
	if p.everyFrame {
		p.Notify.Printf(diag.SlowPath, "decoding it once to find its black bars, because %v", ErrBars)
	} else if plan.WatchesBars(in.Source.Video) {
		for _, look := range samples(all, base, read.Index) {
			if err := p.Tool.AddBrightness(ctx, in, look, seen); err != nil {
				return picture, bars, err
			}
		}
		// Samples that are dark at the edges may hide bars, but none can make up a picture that reaches the edges.
		if picture, bars = seen.Picture(); picture.Width > 0 && (picture != in.Source.Video.Whole() || seen.Frames >= 20 || seen.Filled()) {
			return picture, bars, nil
		}
	}
	err = p.Tool.AddBrightness(ctx, in, all, seen)
	picture, _ = seen.Picture()
	return picture, media.Bars{Certain: true}, err
}

// samples are all keyframes of a range, or some where most frames are such.
func samples(all ffmpeg.Look, base media.Rational, index *media.Index) (looks []ffmpeg.Look) {
	const places = 24
	keys := slices.DeleteFunc(slices.Clone(index.Keyframes), func(k media.Keyframe) bool {
		return base.Duration(k.PTS) < all.From || base.Duration(k.PTS) > all.To
	})
	switch frames := index.FrameAt(base.Ticks(all.To)) - index.FrameAt(base.Ticks(all.From)); {
	case len(keys) < 2:
		return nil
	case len(keys) < 10*places || 8*len(keys) < frames:
		all.Keyframes = true
		return []ffmpeg.Look{all}
	}
	for i := range places {
		at := base.Duration(keys[len(keys)*(2*i+1)/(2*places)].PTS)
		looks = append(looks, ffmpeg.Look{From: at, To: all.To, Seek: &at, One: true})
	}
	return looks
}
