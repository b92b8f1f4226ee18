package encode

import (
	"context"

	"headroom/internal/encode/job"
	"headroom/internal/machine/pool"
)

// Screen does all of a job that needs no encoder: it copies the sidecars, and finds the sources that are skipped or refused.
// A result that is Made is of an output which the job has yet to make. A sidecar has one only if it was not copied.
func (e *Engine) Screen(ctx context.Context, spec job.Spec) (Report, error) {
	// It reads only headers, so it neither waits for the engine's jobs nor stops them.
	apart := *e
	apart.pool = pool.New(0)
	return apart.start(ctx, spec, false, nil, (*session).screen).Wait()
}

func (s *session) screen(ctx context.Context) (report Report, _ error) {
	s.Triage(ctx, s.tool, s.host.Supply().Allowed.Size())
	for _, src := range s.sources(s.host.Supply(), 1) {
		if src.mayLackPreviews() && src.judgePreviews(ctx) == nil && len(src.previews) > 0 {
			src.result.End(nil)
		}
		report.Results = append(report.Results, src.result)
	}
	copied, uncopied := s.copySidecars(ctx)
	report.Results, report.Sidecars = append(report.Results, uncopied...), copied
	return report, ctx.Err()
}
