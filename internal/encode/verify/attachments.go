package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"headroom/internal/video/media"
)

// attachments looks for the bytes of each attachment and cover in the output, in any order. A cover may be in another format.
func (c comparison) attachments(ctx context.Context, pairs []pair) (faults []Fault, _ error) {
	attached := func(t media.Track) bool { return t.Kind == media.Attachment || t.Kind == media.CoverArt }
	if pairs = slices.DeleteFunc(slices.Clone(pairs), func(p pair) bool { return !attached(p.want) }); len(pairs) == 0 {
		return nil, nil
	}
	want, err := c.tool.AttachedHashes(ctx, c.ref.Input)
	if err != nil {
		return nil, fmt.Errorf("reading the source's attachments: %w", err)
	}
	got, err := c.tool.AttachedHashes(ctx, c.out.input())
	if err != nil {
		return nil, fmt.Errorf("reading the output's attachments: %w", err)
	}
	for _, p := range pairs {
		same := slices.ContainsFunc(c.out.Source.Tracks, func(t media.Track) bool {
			return attached(t) && got[t.Stream] == want[p.want.Stream]
		})
		if !same && p.want.Kind == media.CoverArt {
			if same, err = c.sameCover(ctx, p); err != nil {
				return nil, err
			}
		}
		if number := c.ref.Source.Number(p.want.Stream); !same {
			faults = append(faults, fault(Track, "the content of stream %d (%s) is not the source's", number, p.want.Kind).in(number))
		}
	}
	return faults, nil
}

// sameCover holds two covers to the limits of any frame. One that cannot be decoded is like no other.
func (c comparison) sameCover(ctx context.Context, p pair) (bool, error) {
	const side = 128
	r := raster{[3]size{{side, side}, {side, side}, {side, side}}, 8}
	want, errWant := c.tool.Thumbnail(ctx, c.ref.Input, p.want, side)
	got, errGot := c.tool.Thumbnail(ctx, c.out.input(), p.got, side)
	if err := errors.Join(errWant, errGot); err != nil && !declined(err) {
		return false, fmt.Errorf("decoding the cover art: %w", err)
	} else if len(want) != r.bytes() || len(got) != r.bytes() {
		return false, nil
	}
	m := r.measure(want, got)
	for plane := range m.want {
		if f := compareGrids(m.want[plane], m.got[plane], nil); max(f.plane, f.tile, f.tone) > 1 {
			return false, nil
		}
	}
	return true, nil
}
