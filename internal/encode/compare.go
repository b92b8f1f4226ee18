package encode

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"headroom/internal/encode/check"
	"headroom/internal/encode/chunks"
	"headroom/internal/encode/job"
	"headroom/internal/encode/verify"
	"headroom/internal/encode/workdir"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
)

// Compare holds an output against what a job's recipe makes of the source, so that an edit is no fault.
// It gives the number of frames that are expected. It plans, and measures the tracks, but encodes no video.
func (e *Engine) Compare(ctx context.Context, spec job.Spec, c verify.Comparison) (report verify.Report, frames int, _ error) {
	out, done, err := c.OpenOutput(ctx, e.tool)
	if err != nil {
		return report, 0, err
	}
	defer done()
	// The codec decides what is tone-mapped and deinterlaced.
	if made, err := codec.Find(out.Source.Video.Codec); err == nil && spec.Recipe.Video.Codec == "" && len(spec.Products) == 0 {
		spec.Recipe.Video.Codec = made.Name
	}
	spec.Mode, spec.Files = job.Sample, job.Files{Sources: []string{c.Source}, Container: filepath.Ext(c.Output)}
	_, err = e.start(ctx, spec, false, nil, func(s *session, ctx context.Context) (Report, error) {
		if files.IsDir(c.Source) || len(s.Items) != 1 {
			return Report{}, job.Refuse(diag.InvalidRequest, errors.New("a check takes one source, and a recipe with one output"))
		}
		s.Triage(ctx, s.tool, 1)
		err := s.sources(s.host.Supply(), 1)[0].expect(ctx, func(ref *verify.Reference) (err error) {
			frames = len(ref.Times) - 1
			report, err = c.Against(ctx, s.tool, ref, out)
			return err
		})
		if err != nil {
			err = fmt.Errorf("%s: %w", c.Source, err)
		}
		return Report{}, err
	}).Wait()
	return report, frames, err
}

// expect gives what the source's output is to hold, which may refer to files that last only as long as the call.
func (s *source) expect(ctx context.Context, use func(*verify.Reference) error) error {
	if s.Err != nil {
		return s.Err
	}
	dir, err := workdir.Temporary("")
	if err != nil {
		return job.Refuse(diag.OutputUnwritable, err)
	}
	defer s.release(dir, false)
	planned, err := s.plan(ctx, dir, s.planAloud)
	if err != nil {
		return err
	}
	planned, made, err := encodeOrReplan(ctx, s, dir, planned, chunks.Encoder.Rehearse)
	if err != nil {
		return err
	}
	return use(check.Checker{Planned: planned, Made: made, Known: made.Review().Losses}.Reference())
}
