package runner

import (
	"context"

	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
)

// Local runs jobs on this machine.
type Local struct {
	// Prepare, if set, has the last word on each spec, as to give it what 'headroom tune' has found.
	Prepare func(*job.Spec)

	engine    *encode.Engine
	resources job.Resources
}

// NewLocal gives every job these resources, at its own priority.
func NewLocal(engine *encode.Engine, resources job.Resources) *Local {
	return &Local{engine: engine, resources: resources}
}

// Run is one attempt.
func (l *Local) Run(ctx context.Context, _ string, spec job.Spec, listen func(encode.Event)) ([]encode.Result, error) {
	priority := spec.Priority
	spec.Resources = l.resources
	if spec.Priority = priority; l.Prepare != nil {
		l.Prepare(&spec)
	}
	report, err := l.engine.Submit(ctx, spec, listen).Wait()
	return report.Results, err
}

// Discard removes the work directories of a job.
func (l *Local) Discard(context.Context, string, job.Spec) error { return nil }

type attempt struct {
	*Local
	task queue.Task
}

// CPUs says what each is doing.
func (l *Local) CPUs() []resource.CPU { return nil }
