package encode

import (
	"cmp"
	"context"
	"slices"

	"headroom/internal/encode/chunks"
	"headroom/internal/encode/job"
	"headroom/internal/encode/planner"
	"headroom/internal/text/diag"
)

// seatSiblings arranges that the outputs of each source, which follow each other, share a probe and a decode.
// The one whose cuts are least free comes first, since the others are cut where it is.
func seatSiblings(ctx context.Context, order []*source) {
	freedom := func(s *source) int {
		return slices.Index([]bool{s.Container.Streams(), s.Site.Recipe.Video.FixedKeyint, true}, true)
	}
	for len(order) > 0 {
		count := 1
		for count < len(order) && order[count].Source.Name == order[0].Source.Name {
			count++
		}
		family := order[:count]
		order = order[count:]
		slices.SortStableFunc(family, func(a, b *source) int { return cmp.Compare(freedom(a), freedom(b)) })
		for _, s := range family[1:] {
			s.follows = true
		}
		if family = slices.DeleteFunc(slices.Clone(family), func(s *source) bool { return s.Err != nil }); len(family) > 1 {
			seatFamily(ctx, family)
		}
	}
}

func seatFamily(ctx context.Context, family []*source) {
	siblings := planner.NewSiblings()
	for _, s := range family {
		if s.capacity.Siblings = siblings; s.seat != nil || s.Site.Mode == job.Sample {
			continue
		}
		alike := slices.DeleteFunc(slices.Clone(family), func(other *source) bool { return !planner.SameExtent(s.Site.Recipe, other.Site.Recipe) })
		if len(alike) > 1 {
			for i, seat := range chunks.NewSharing(ctx, len(alike)) {
				alike[i].seat = seat
			}
		}
	}
}

// offerCuts has the outputs that are planned later follow a plan that can share, and says why one cannot.
func (s *source) offerCuts(p planner.Planned) {
	if s.capacity.Siblings == nil || p.Plan == nil || s.Site.Mode == job.Sample {
		return
	}
	why := p.Apart()
	if s.seat == nil {
		why = "no other has the same range of the same video track"
	}
	if why == "" {
		s.capacity.Siblings.Lead(p)
		return
	}
	if s.seat.Leave(); !s.Site.Recipe.Video.Copies() {
		s.noteApart(why)
	}
}

func (s *source) noteApart(why string) {
	s.notify(diag.New(diag.SlowPath, "the source is decoded for %s alone, because %s", s.Output, why))
}
