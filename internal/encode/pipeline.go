package encode

import (
	"context"

	"headroom/internal/encode/chunks"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/job"
	"headroom/internal/encode/planner"
	"headroom/internal/encode/workdir"
	"headroom/internal/text/diag"
)

// planFunc is how a machine comes by a plan: by planAloud, or from the machine that did that.
type planFunc func(planner.Planner, context.Context) (planner.Planned, error)

// transcode is the whole way from a source to its output.
func (s *source) transcode(ctx context.Context, dir *workdir.Dir, findPlan planFunc) error {
	joiner := s.joiner(ctx, dir)
	defer joiner.Close()

	if err := s.judgePreviews(ctx); err != nil {
		return err
	}
	planned, err := s.plan(ctx, dir, findPlan)
	if err != nil {
		return err
	}
	reading := s.readInventory(ctx, planned, joiner)
	defer reading.Stop()
	foreseen, err := s.foreseeLosses(planned, reading)
	if err != nil {
		return err
	}
	planned, made, err := encodeOrReplan(ctx, s, dir, planned, chunks.Encoder.Encode)
	if err != nil {
		return err
	}
	checker, err := s.checker(dir, planned, made, reading, foreseen)
	if err != nil {
		return err
	}
	draft, checker, err := s.join(ctx, joiner, checker)
	if err != nil {
		return err
	}
	if err := s.verify(ctx, checker, draft); err != nil {
		return err
	}
	return s.withPreviews(ctx, dir, planned, draft, s.publish)
}

// describe is a dry run: it plans, and lists the commands that transcode would run.
func (s *source) describe(ctx context.Context, dir *workdir.Dir) error {
	if err := s.judgePreviews(ctx); err != nil {
		return err
	}
	planned, err := s.plan(ctx, dir, s.planAloud)
	if err != nil {
		return err
	} else if planned.Plan == nil {
		s.result.Commands = []ffmpeg.Command{planned.Remux}
		return nil
	}
	joiner := s.joiner(ctx, dir)
	reading := s.readInventory(ctx, planned, joiner)
	defer reading.Stop()
	if _, err := s.foreseeLosses(planned, reading); err != nil {
		return err
	}
	s.result.Commands, s.result.Reused = s.encoder(dir, planned).Commands()
	s.result.Plan, s.result.Commands = planned.Plan, append(s.result.Commands, joiner.Command(planned))
	return nil
}

// sample encodes a few short chunks, and predicts the whole.
func (s *source) sample(ctx context.Context, dir *workdir.Dir) error {
	planned, err := s.plan(ctx, dir, s.planAloud)
	if err != nil {
		return err
	}
	_, forecast, err := encodeOrReplan(ctx, s, dir, planned, func(e chunks.Encoder, ctx context.Context) (chunks.Forecast, error) {
		return e.Sample(ctx, s.capacity.Sources == 1)
	})
	if err == nil {
		s.result.Forecast = &forecast
	}
	return err
}

// runAlone does what the job asks for a source, all on this machine.
func (s *source) runAlone(ctx context.Context) error {
	switch site, outside := s.Site, s.Site.Bounds.Check(s.Source.Name, s.Output); {
	case ctx.Err() != nil:
		return ctx.Err()
	case outside != nil: // by a link that was made since intake, which may be hours ago
		return job.Refuse(diag.OutsideRoots, outside)
	case s.Err != nil:
		return s.previewFinished(ctx, s.WorkDir())
	case site.Mode == job.DryRun:
		return s.describe(ctx, workdir.Peek(s.WorkDir()))
	case site.Mode == job.Sample:
		return s.inSampleDir(func(dir *workdir.Dir) error { return s.sample(ctx, dir) })
	}
	return s.inWorkDir(s.WorkDir(), func(dir *workdir.Dir) error { return s.transcode(ctx, dir, s.planAloud) })
}
