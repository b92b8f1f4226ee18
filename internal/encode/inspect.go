package encode

import (
	"cmp"
	"context"
	"slices"
	"time"

	"headroom/internal/encode/chunks"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/job"
	"headroom/internal/encode/workdir"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
	"headroom/internal/video/plan"
)

// Probe reads the header of a job's one source.
func (e *Engine) Probe(ctx context.Context, spec job.Spec) (source files.File, header ffmpeg.Summary, err error) {
	errFolder := diag.Errorf(diag.InvalidRequest, "`source` is a folder; name one of its videos")
	if spec.Mode = job.Sample; files.IsDir(spec.Sources[0]) {
		return source, header, errFolder
	}
	_, err = e.start(ctx, spec, false, nil, func(s *session, ctx context.Context) (_ Report, err error) {
		it := s.Items[0]
		if source = it.Source; !files.IsWeb(source.Name) && source.Name != s.Sources[0] || len(s.Items) > 1 { // a prefix in S3
			return Report{}, errFolder
		} else if it.Err != nil {
			return Report{}, it.Err
		}
		header, err = s.tool.ProbeHeader(ctx, source.Input)
		return Report{}, diag.Wrap(diag.SourceUnreadable, err)
	}).Wait()
	return source, header, err
}

// SampleFrame encodes a short sample of the first output that a job would encode, and gives one frame of it and of its source.
// That is the one at a time of the output, or with none the one a third of the way in. The result says why there is none, if so.
func (e *Engine) SampleFrame(ctx context.Context, spec job.Spec, at *time.Duration) (result Result, frame chunks.Frame, err error) {
	spec.Mode = job.Sample
	_, err = e.start(ctx, spec, false, nil, func(s *session, ctx context.Context) (Report, error) {
		s.Triage(ctx, s.tool, 1)
		sources := s.sources(s.host.Supply(), 1)
		if len(sources) == 0 {
			return Report{}, diag.Errorf(diag.SourceNotFound, "it holds no videos")
		}
		src := sources[max(0, slices.IndexFunc(sources, func(src *source) bool { return src.Err == nil && !src.Site.Recipe.Video.Copies() }))]
		err := src.Err
		if err == nil {
			frame, err = src.sampleFrame(ctx, at)
		}
		src.end(err)
		result = src.result
		return Report{}, nil
	}).Wait()
	return result, frame, err
}

func (s *source) sampleFrame(ctx context.Context, at *time.Duration) (frame chunks.Frame, _ error) {
	if s.Site.Recipe.Video.Copies() {
		return frame, job.Skipf(diag.SameCodec, "its video is copied, so every frame stays as it is")
	}
	s.capacity.Frame = func(p *plan.Plan) int { return p.FrameAt(*cmp.Or(at, new(p.At(p.Frames())/3))) }
	err := s.inSampleDir(func(dir *workdir.Dir) error {
		planned, err := s.plan(ctx, dir, s.planAloud)
		if err == nil {
			_, frame, err = encodeOrReplan(ctx, s, dir, planned, chunks.Encoder.SampleFrame)
		}
		return err
	})
	return frame, err
}
