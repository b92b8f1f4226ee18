package verify

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// narrowDamage cuts the reference's damaged stretches down to the frames that depend on a damaged packet.
func (c comparison) narrowDamage(ctx context.Context) ([]Span, error) {
	ref := c.ref
	if len(ref.Damaged) == 0 {
		return nil, nil
	}
	probed, err := c.tool.ProbeStream(ctx, ref.Path, &ref.Source.Video.Stream)
	if err != nil || probed.Index.Untimed {
		return ref.Damaged, err
	}
	times, err := c.tool.DamagedPackets(ctx, ref.Input)
	if err != nil {
		return nil, fmt.Errorf("finding the source's damage: %w", err)
	}
	var keyframes []time.Duration
	for _, k := range probed.Index.Keyframes {
		keyframes = append(keyframes, probed.Source.Video.TimeBase.Duration(k.PTS)-ref.start())
	}
	for i := range times {
		times[i] -= ref.start()
	}
	return ref.dependents(times, keyframes), nil
}

// reordering is the most frames by which one is stored ahead of those that are shown before it.
const reordering = 16

// dependents are the parts of the damaged stretches that lie between a damaged packet and the next keyframe.
// A stretch in which no packet is to blame stays whole.
func (r *Reference) dependents(packets, keyframes []time.Duration) (spans []Span) {
	slices.Sort(keyframes)
	var spoilt []Span
	for _, at := range packets {
		frame, _ := slices.BinarySearch(r.Times, r.Times[0]+r.Base.Ticks(at))
		// A demuxer complains while it reads the packet after the one that it gave last, which may be a keyframe.
		s := Span{r.at(max(0, frame-reordering)), r.at(r.frames())}
		if next, _ := slices.BinarySearch(keyframes, r.at(frame+reordering/2)); next < len(keyframes) {
			s.To = keyframes[next]
		}
		if last := len(spoilt) - 1; last >= 0 && s.From <= spoilt[last].To && s.To >= spoilt[last].From {
			spoilt[last] = Span{min(s.From, spoilt[last].From), max(s.To, spoilt[last].To)}
		} else {
			spoilt = append(spoilt, s)
		}
	}
	for _, whole := range r.Damaged {
		if !slices.ContainsFunc(spoilt, func(s Span) bool { return s.From < whole.To && s.To > whole.From }) {
			spans = append(spans, whole)
		}
		for _, s := range spoilt {
			if part := (Span{max(s.From, whole.From), min(s.To, whole.To)}); part.From < part.To {
				spans = append(spans, part)
			}
		}
	}
	return spans
}
