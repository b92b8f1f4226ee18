package planner

import (
	"context"
	"slices"
	"sync"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/placement"
	"headroom/internal/video/recipe"
)

// Siblings is what the plans of one source's outputs have in common. They are made one after the other.
type Siblings struct {
	mu     sync.Mutex
	probes map[extent]*ffmpeg.Probed
	leads  map[extent]Planned
}

// extent is the part of a source that a recipe reads. Only outputs with the same one can share.
type extent struct {
	stream   int
	from, to time.Duration
}

func extentOf(r recipe.Recipe) extent {
	e := extent{stream: -1}
	if e.from, e.to = r.Range(); r.Video.Stream != nil {
		e.stream = *r.Video.Stream
	}
	return e
}

// SameExtent reports whether two recipes read the same frames of a source.
func SameExtent(a, b recipe.Recipe) bool { return extentOf(a) == extentOf(b) }

// NewSiblings is for a source of which no output is planned yet.
func NewSiblings() *Siblings {
	return &Siblings{probes: map[extent]*ffmpeg.Probed{}, leads: map[extent]Planned{}}
}

// Lead has the later plans cut where this one is, for the same workers, unless another is ahead of it.
func (s *Siblings) Lead(p Planned) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := extentOf(p.Job.Recipe); s.leads[e].Plan == nil {
		s.leads[e] = p
	}
}

// lead gives no cuts unless there is a plan to follow.
func (s *Siblings) lead(r recipe.Recipe) (shape placement.Shape, cuts []time.Duration) {
	if s == nil {
		return shape, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if lead := s.leads[extentOf(r)]; lead.Plan != nil {
		return lead.Shape, lead.Cuts()
	}
	return shape, nil
}

// probeOnce is probe, unless that was done for a sibling. Planning adds to what it is given, so each gets a copy.
func (p Planner) probeOnce(ctx context.Context) (_ *ffmpeg.Probed, err error) {
	s, e := p.Capacity.Siblings, extentOf(p.Recipe)
	if s == nil {
		return p.probe(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.probes[e] == nil {
		if s.probes[e], err = p.probe(ctx); err != nil {
			return nil, err
		}
	}
	own := *s.probes[e]
	own.Index, own.Source.Tracks = new(*own.Index), slices.Clone(own.Source.Tracks)
	return &own, nil
}
