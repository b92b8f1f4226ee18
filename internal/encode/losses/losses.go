// Package losses finds what an output lacks of its source, from an inventory of each.
package losses

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"headroom/internal/encode/planner"
	"headroom/internal/storage/bucket"
	"headroom/internal/text/diag"
	"headroom/internal/video/inventory"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// Reading is the taking of a source's inventory, which goes on beside the encode.
type Reading struct {
	stop     context.CancelFunc
	done     chan struct{}
	contents *inventory.Inventory
	err      error
}

// Read starts on a source.
func Read(ctx context.Context, input string, p planner.Planned, reach inventory.Reach) *Reading {
	r := &Reading{done: make(chan struct{})}
	ctx, r.stop = context.WithCancel(ctx)
	go func() {
		defer close(r.done)
		defer diag.Recover(&r.err)
		r.contents, r.err = p.FFmpeg.Inventory(ctx, input, p.Header, reach)
		r.err = cmp.Or(context.Cause(ctx), r.err)
	}()
	return r
}

// Stop returns once the reading has ended.
func (r *Reading) Stop() {
	r.stop()
	<-r.done
}

// Wait gives the inventory. Where that cannot be taken it is nil, and anything may be lost.
func (r *Reading) Wait() (*inventory.Inventory, []loss.Loss, error) {
	switch <-r.done; {
	case r.err == nil:
		return r.contents, nil, nil
	case errors.Is(r.err, context.Canceled) || errors.Is(r.err, bucket.ErrUnavailable) || errors.Is(r.err, bucket.ErrChanged):
		return nil, nil, r.err
	}
	return nil, []loss.Loss{loss.New(loss.Unknown, loss.WholeFile, "what it holds beside its tracks could not be listed (%v)", r.err)}, nil
}

// Unannounced leaves out of an inventory's losses those that are known, and those that the plan words in its own way, with the way out.
func Unannounced(found, planned, known []loss.Loss) []loss.Loss {
	return slices.DeleteFunc(slices.Clone(found), func(l loss.Loss) bool {
		return slices.Contains(known, l) || slices.ContainsFunc(planned, func(p loss.Loss) bool {
			return p.Kind == l.Kind && p.Stream == l.Stream && l.Kind != loss.Metadata && l.Kind != loss.Unknown
		})
	})
}

// Intent is what a plan does with each of the source's streams, and what of that the recipe asks for.
func Intent(p *plan.Plan, container *recipe.Container) inventory.Intent {
	asked, carried := p.Job.Recipe, p.Carried()
	intent := inventory.Intent{
		Boxes: container.ISO(), WhyNoCaptions: p.WhyNoCaptions(),
		Copied: asked.Video.Copies(), HDR10Plus: carried.HDR10Plus, DolbyVision: carried.DolbyVision,
		Trimmed: p.Timing.Trim != nil, Retimed: p.Timing != plan.Timing{}, Chapters: len(p.Chapters()), Cropped: p.Source.Video.Crops(),
	}
	for _, t := range p.Tracks {
		if t.File != "" { // it is none of the source's
			continue
		}
		if intent.Made = append(intent.Made, p.Source.Number(t.Stream)); t.EncodesAudio() && !t.Stereo {
			intent.Recoded = append(intent.Recoded, p.Source.Number(t.Stream))
		}
	}
	for _, t := range p.Verbatim(container) {
		intent.Verbatim = append(intent.Verbatim, t.Stream)
	}
	for _, t := range p.Source.Tracks {
		// A broadcast lists tracks that it never sends.
		if !p.Picks(t) || t.Packets == 0 && (t.Kind == media.Audio || p.Source.Broadcast()) {
			intent.Unwanted = append(intent.Unwanted, p.Source.Number(t.Stream))
		}
	}
	hdr := p.Source.Video.Colour.HighDynamicRange()
	if v := asked.Video; hdr && (v.ToneMap || recipe.ChangesTransfer(v.Filter)) {
		intent.Asked = append(intent.Asked, loss.HDR)
	}
	if v := asked.Video; hdr && v.ToneMap || v.PixelFormat != "" || v.Profile != "" || recipe.FilterFormat(v.Filter) != "" {
		intent.Asked = append(intent.Asked, loss.Depth, loss.Chroma)
	}
	if p.Source.Video.Opaque {
		intent.Asked = append(intent.Asked, loss.Alpha)
	}
	if asked.Audio.Channels > 0 {
		intent.Asked = append(intent.Asked, loss.Channels)
	}
	return intent
}
