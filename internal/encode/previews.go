package encode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"

	"headroom/internal/encode/intake"
	"headroom/internal/encode/job"
	"headroom/internal/encode/join"
	"headroom/internal/encode/outcome"
	"headroom/internal/encode/planner"
	"headroom/internal/encode/preview"
	"headroom/internal/encode/publish"
	"headroom/internal/encode/workdir"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// claimPreviews gives the names of previews to the sidecars that have them, and else to the first output that wants them.
func (s *session) claimPreviews() publish.Claims {
	claims := publish.Claims{}
	wanting := slices.DeleteFunc(slices.Clone(s.Items), func(it intake.Item) bool {
		return it.Err != nil && !errors.Is(it.Err, job.ErrFinished) || len(preview.Asked(it.Site.Recipe)) == 0
	})
	if len(wanting) == 0 {
		return claims
	}
	for _, it := range s.Sidecars {
		claims.Add(it.Output, it.Target)
	}
	for _, it := range wanting {
		for _, kind := range preview.Asked(it.Site.Recipe) {
			claims.Add(kind.Paths(it.Output)[0], it.Target)
		}
	}
	return claims
}

// judgePreviews settles which kinds the output gets. A file that is in the way stops one that the user named, as it would
// in the output's own place. A library or a cluster goes on without.
func (s *source) judgePreviews(ctx context.Context) error {
	for _, kind := range preview.Asked(s.Site.Recipe) {
		if s.Err != nil && s.HasPreview(ctx, kind) {
			continue
		}
		switch err := s.JudgePreview(ctx, kind, s.claims); {
		case err == nil:
			s.previews = append(s.previews, kind)
		case errors.Is(err, publish.ErrSiblingsPreview):
		case diag.Of(err).Code == diag.OutputExists && !s.Site.Library && !s.Site.Cluster:
			return job.Refuse(diag.OutputExists, err)
		case s.Err == nil: // the run that made a finished output has said so
			s.notify(diag.New(diag.SettingAdjusted, "it gets no %s: %v", kind, err))
		}
	}
	if site := *s.Site; !site.Cluster { // whose plan has to be the same on every machine
		site.Recipe.Poster, site.Recipe.Sprites = slices.Contains(s.previews, preview.Poster), slices.Contains(s.previews, preview.Sprites)
		s.Site = &site
	}
	return nil
}

// drawnPreviews has the bytes of each kind's files.
type drawnPreviews map[preview.Kind][][]byte

// withPreviews publishes an output, and its previews beside it. They are drawn first, while a source that is to be replaced
// is still there, but their failure does not hold the output back.
func (s *source) withPreviews(ctx context.Context, dir *workdir.Dir, p planner.Planned, draft join.Draft,
	publish func(context.Context, join.Draft) error,
) error {
	if len(s.previews) == 0 {
		return publish(ctx, draft)
	}
	var drawn drawnPreviews
	var errDraw error
	if s.Site.Recipe.Video.Copies() {
		drawn, errDraw = s.drawFromFile(ctx, dir, draft.Path)
	} else {
		drawn, errDraw = s.drawFromPlan(ctx, dir, p)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := publish(ctx, draft); err != nil {
		return err
	}
	return s.publishPreviews(ctx, dir, drawn, errDraw)
}

// mayLackPreviews reports whether an output that is finished is to have some.
func (s *source) mayLackPreviews() bool {
	return errors.Is(s.Err, job.ErrFinished) && s.Site.Mode == job.Transcode && len(preview.Asked(s.Site.Recipe)) > 0
}

// previewFinished gives a finished output the previews that it lacks, and otherwise skips it as before.
func (s *source) previewFinished(ctx context.Context, paths workdir.Paths) error {
	finished := s.Err
	if err := s.judgePreviews(ctx); err != nil || len(s.previews) == 0 {
		return cmp.Or(err, finished)
	}
	dir, err := s.open(paths)
	if err != nil {
		return err
	}
	defer s.release(dir, false)
	drawn, err := s.drawFinished(ctx, dir)
	if err := s.publishPreviews(ctx, dir, drawn, err); err != nil {
		return err
	}
	var kinds []string
	for _, kind := range s.previews {
		kinds = append(kinds, string(kind))
	}
	return job.Skipf(diag.Finished, "it was finished, and now has its %s", english.WordSeries(kinds, "and"))
}

// drawFinished reads the output itself, or the source of a ladder, whose segments are no file to seek in.
func (s *source) drawFinished(ctx context.Context, dir *workdir.Dir) (drawnPreviews, error) {
	if !s.Container.Streams() {
		output, err := s.Site.Storage.Locate(ctx, s.Output)
		if err != nil {
			return nil, err
		}
		return s.drawFromFile(ctx, dir, output.Input)
	}
	s.capacity.Part = 1 // it was not counted among the sources that need work
	p, err := s.planner(dir).Plan(ctx)
	if err != nil {
		return nil, err
	}
	return s.drawFromPlan(ctx, dir, p)
}

func (s *source) drawFromFile(ctx context.Context, dir *workdir.Dir, input string) (drawnPreviews, error) {
	view, index, err := s.planner(dir).View(ctx, input)
	if err != nil {
		return nil, err
	}
	return s.draw(ctx, view, preview.Maker{Dir: dir, Index: func() (*media.Index, error) { return index, nil }})
}

func (s *source) drawFromPlan(ctx context.Context, dir *workdir.Dir, p planner.Planned) (drawnPreviews, error) {
	index := sync.OnceValues(func() (*media.Index, error) { return s.planner(dir).Index(ctx, p) })
	return s.draw(ctx, p, preview.Maker{Dir: dir, Index: index, Stored: s.encoder(dir, p).StoredStills})
}

func (s *source) draw(ctx context.Context, p planner.Planned, m preview.Maker) (_ drawnPreviews, err error) {
	m.FFmpeg, m.Queue, m.Notify = p.FFmpeg, s.session.pool.Queue(s.session.host.Layout(p.Shape, p.Devices), s.session.client), s.notify
	m.Output, m.Stamp = s.Output, plan.Job{Identity: s.Source.Identity, Recipe: s.Site.Recipe}.Stamp()
	drawn := drawnPreviews{}
	for _, kind := range s.previews {
		if drawn[kind], err = m.Make(ctx, kind); err != nil {
			return nil, err
		}
	}
	return drawn, nil
}

// publishPreviews takes what was drawn, or why nothing was.
func (s *source) publishPreviews(ctx context.Context, dir *workdir.Dir, drawn drawnPreviews, err error) error {
	named := *cmp.Or(s.result.Details.Previews, new(outcome.Previews))
	for _, kind := range s.previews {
		var names []string
		if err == nil {
			names, err = s.PublishPreview(ctx, kind, drawn[kind], dir.DraftDir())
		}
		if err != nil {
			return cmp.Or(ctx.Err(), diag.Wrap(diag.PublishFailed, fmt.Errorf("%s is finished, but has no %s: %w", s.Output, kind, err)))
		}
		if s.result.Details.Previews = &named; kind == preview.Poster {
			named.Poster = names[0]
		} else {
			named.Sprites, named.Sheets = names[0], names[1:]
		}
	}
	if s.mark == "" {
		return nil
	}
	return s.record(s.mark)
}
