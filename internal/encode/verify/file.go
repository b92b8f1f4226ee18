package verify

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
)

// File is a video that has been probed.
type File struct {
	*ffmpeg.Probed
	// Path is the file to decode: the one named, or a copy of it with a steady clock.
	Path string
	// FramesRead says that the HDR metadata in the first frames was read too, so that what is not known is not there.
	FramesRead bool
}

// Open learns all that Quick can use of any file that encode takes. One whose clock jumps is copied to remuxed.
func Open(ctx context.Context, tool ffmpeg.Tool, path, remuxed string) (*File, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, diag.Errorf(diag.SourceNotFound, "%w; check the name", errors.Unwrap(err))
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("not a file; name one video")
	}
	probed, err := tool.Probe(ctx, path)
	if err != nil {
		return nil, err
	}
	f := &File{Probed: probed, Path: path}
	if err := f.ReadFrames(ctx, tool); err != nil {
		return nil, err
	}
	if probed.Retiming != nil {
		if f.Probed, err = tool.Remux(ctx, probed, path, remuxed); err != nil {
			return nil, err
		}
		f.Path = remuxed
	}
	if f.Index.Doubt != "" || f.Source.Damage != nil {
		return f, f.Recount(ctx, tool)
	}
	return f, f.checkFrames()
}

// Recount lists the frames by decoding them.
func (f *File) Recount(ctx context.Context, tool ffmpeg.Tool) error {
	if err := tool.Reindex(ctx, f.Path, f.Probed); err != nil {
		return err
	}
	return f.checkFrames()
}

func (f *File) checkFrames() error {
	if len(f.Index.Frames) == 0 {
		return errors.New("its video has no frames; check that it plays")
	}
	return nil
}

// ReadFrames adds the HDR metadata that only the frames hold.
func (f *File) ReadFrames(ctx context.Context, tool ffmpeg.Tool) error {
	if f.FramesRead = true; !f.Source.Video.Colour.HighDynamicRange() {
		return nil
	}
	return tool.ReadHDR(ctx, f.Path, &f.Source.Video)
}

func (f *File) input() ffmpeg.Input { return ffmpeg.Input{Path: f.Path, Source: f.Source} }

// start is the time of the first picture on the file's clock.
func (f *File) start() time.Duration { return f.Source.Video.TimeBase.Duration(f.Index.Frames[0].PTS) }

// at is when a frame is shown, counted from the first.
func (f *File) at(frame int) time.Duration {
	return f.Source.Video.TimeBase.Duration(f.Index.Frames[frame].PTS - f.Index.Frames[0].PTS)
}

// Reference expects all that f holds of an output whose making is not known.
func (f *File) Reference() *Reference {
	ref := &Reference{Input: f.input(), Video: f.Source.Video, Title: f.Title(), Base: f.Source.Video.TimeBase, Times: make([]int64, 0, len(f.Index.Frames)+1)}
	for _, frame := range f.Index.Frames {
		ref.Times = append(ref.Times, frame.PTS)
	}
	last, hold := ref.Times[len(ref.Times)-1], f.Index.LastHold()
	// Where frames are reordered, an MP4's packet has the length of another frame.
	if end := f.Source.Video.TimeBase.Ticks(f.End); end > last {
		hold = min(hold, end-last)
	}
	ref.Times = append(ref.Times, last+hold)
	// Plain ffmpeg moves each frame to the nearest tick of the frame rate.
	const mostRounding = 21 * time.Millisecond // at 24 frames a second
	tick := ref.at(ref.frames()) / time.Duration(ref.frames())
	if rate := ref.Video.FrameRate; rate.Known() {
		tick = media.Rational{Num: rate.Den, Den: rate.Num}.Duration(1)
	}
	ref.Slack = 2*time.Millisecond + min(mostRounding, tick/2)
	if lead := f.start() - f.Source.Start; (lead.Round(tick) - lead).Abs() <= mostRounding {
		ref.Rounding = lead.Round(tick) - lead
	}
	if ref.Video.PixelFormat.RGB() {
		ref.Video.Colour.Matrix, ref.Video.Colour.Range = "", ""
	}
	for _, t := range f.Source.Tracks {
		if t.Elsewhere {
			continue
		}
		if slices.Contains([]media.Kind{media.Subtitle, media.Attachment, media.CoverArt}, t.Kind) || t.Kind == media.Audio && t.Packets > 0 && t.Channels > 0 {
			ref.Tracks = append(ref.Tracks, t)
		}
	}
	return ref
}
