package planner

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"headroom/internal/encode/encoder"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/job"
	"headroom/internal/encode/workdir"
	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// reading is a source as package plan needs it.
type reading struct {
	*ffmpeg.Probed
	// input is what ffmpeg opens: the source, or its remuxed copy.
	input            string
	decoded, remuxed bool
	// slowPath says why either was needed.
	slowPath string
}

// probe reads a source's header and packets.
func (p Planner) probe(ctx context.Context) (*ffmpeg.Probed, error) {
	from, to := p.Recipe.Range()
	return p.probeRange(ctx, from, to)
}

func (p Planner) probeRange(ctx context.Context, from, to time.Duration) (*ffmpeg.Probed, error) {
	probed, err := p.Tool.ProbeRange(ctx, p.Header, p.Source.Input, p.Recipe.Video.Stream, from, to)
	if err != nil {
		return nil, diag.Wrap(diag.SourceUnreadable, err)
	}
	video := &probed.Source.Video
	if video.Colour.HighDynamicRange() {
		if err := p.Tool.ReadHDR(ctx, p.Source.Input, video); err != nil {
			return nil, diag.Wrap(diag.SourceUnreadable, err)
		}
	}
	p.Tool.FindFrameData(ctx, p.Source.Input, probed)
	if back := video.TimeBase.Duration(probed.Index.Rewind); probed.Retiming == nil && back > time.Second {
		return nil, fmt.Errorf("its clock runs back by %s, which its format does not allow; copy it to .mkv with ffmpeg -c copy, and check that",
			media.FormatTime(back))
	}
	return probed, nil
}

// read finds all that a source shows, by slower ways where its packets do not tell.
func (p Planner) read(ctx context.Context, probed *ffmpeg.Probed, chosen encoder.Choice, doubted doubts) (read reading, err error) {
	if read = (reading{Probed: probed, input: p.Source.Input}); probed.Retiming != nil {
		if read, err = p.remux(ctx, probed); err != nil {
			return read, err
		}
	}
	if p.Recipe.Trims() {
		p.forgetOutsideRange(read.Probed)
	}
	if err := p.Admit(read.Source); err != nil {
		return read, err
	}
	if why := whyDecode(read.Probed, doubted); why != "" {
		if read.Partial { // the decoder's frames are held against all the packets
			if read.Probed, err = p.probeRange(ctx, 0, 0); err != nil {
				return read, err
			}
		}
		read.Index.Doubt = why
		read.decoded, read.slowPath = true, cmp.Or(read.slowPath, read.Index.Doubt)
		p.Notify.Printf(diag.SlowPath, "decoding it once to list its frames, because %s", read.Index.Doubt)
		if err := p.Tool.Reindex(ctx, read.input, read.Probed); err != nil {
			return read, err
		}
	}
	if read.Source.Range, err = p.wanted(chosen).Range(read.Source, read.Index); err != nil {
		return read, err
	}
	if err := p.describeFrames(ctx, read, chosen.Build, doubted.format); err != nil {
		return read, err
	}
	if p.wanted(chosen).NeedsShots(read.Index) && p.Mode != job.Sample {
		read.Index.Shots, err = p.Tool.Shots(ctx, read.input, read.Source)
	}
	return read, err
}

// forgetOutsideRange drops what is wrong with the parts of a source that the recipe leaves out.
func (p Planner) forgetOutsideRange(probed *ffmpeg.Probed) {
	source := &probed.Source
	from, to := p.Recipe.Range()
	probed.Index.Doubt = probed.Index.DoubtFrom(source.Video.TimeBase.Ticks(source.Start + from))
	if source.Damage != nil && to != 0 && source.Damage.At > source.Start+to+media.LongestDelay {
		source.Damage = nil
	}
}

// whyDecode is empty where a source's packets tell its frames.
func whyDecode(probed *ffmpeg.Probed, doubted doubts) string {
	switch {
	case probed.Source.Damage != nil:
		return "it is damaged"
	case doubted.packets:
		return cmp.Or(probed.Index.Doubt, "its packets do not match the frames it shows")
	}
	return probed.Index.Doubt
}

// describeFrames adds what only decoded frames, and a trial of the user's filter, can tell.
func (p Planner) describeFrames(ctx context.Context, read reading, build ffmpeg.Build, unsteady bool) (err error) {
	source := &read.Source
	if err := p.Tool.ReadFields(ctx, read.input, source); err != nil {
		return err
	}
	if err := p.Tool.ReadAlpha(ctx, read.input, source); err != nil {
		return err
	}
	if !unsteady {
		if unsteady, err = p.Tool.HidesAspectChange(ctx, build, ffmpeg.Input{Path: read.input, Source: *source}); err != nil {
			return err
		}
	}
	if unsteady {
		p.Notify.Printf(diag.SlowPath, "decoding it once before planning, because its size, shape, colours or interlacing changes midway")
		if err := p.Tool.Survey(ctx, read.input, source); err != nil {
			return err
		}
	}
	if err := p.describePicture(ctx, read); err != nil {
		return err
	}
	if filter := p.Recipe.Video.Filter; filter != "" {
		if err := p.Tool.RequireFilters(ctx, recipe.FilterNames(filter)); err != nil {
			return diag.Wrap(diag.FFmpegUnusable, err)
		}
		source.Video.Filtered, err = p.Tool.Filtered(ctx, source.Video, filter)
	}
	return diag.Wrap(diag.InvalidRecipe, err)
}

func jumps(retiming *media.Retiming) string {
	return "its clock jumps, first at " + media.FormatTime(retiming.First)
}

func (p Planner) remux(ctx context.Context, probed *ffmpeg.Probed) (read reading, err error) {
	read = reading{input: p.Dir.Path(workdir.RemuxedKey), remuxed: true, slowPath: jumps(probed.Retiming)}
	p.Notify.Printf(diag.SlowPath, "copying it with a steady clock first, because %s", read.slowPath)
	if err := p.Dir.NeedRoom(p.Source.Identity.Size*9/10, 0); err != nil {
		return read, err
	}
	if read.Probed, err = p.Tool.Remux(ctx, probed, p.Source.Input, p.Dir.DraftOf(workdir.RemuxedKey)); err != nil {
		return read, err
	}
	return read, p.Dir.Store(ctx, workdir.RemuxedKey, new(store.Receipt))
}
