package runner

import (
	"context"
	"os"
	"sync"

	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/serve/queue"
)

// Local runs jobs on this machine.
type Local struct {
	// Prepare, if set, has the last word on each spec, as to give it what 'headroom tune' has found.
	Prepare func(*job.Spec)

	engine    *encode.Engine
	resources job.Resources
	load      load
	// stages has the last that each running job has entered, by its ID.
	stages sync.Map
}

// NewLocal gives every job these resources, at its own priority.
func NewLocal(engine *encode.Engine, resources job.Resources) *Local {
	return &Local{engine: engine, resources: resources}
}

// Run runs a job that has no journal. A Runner lends it that of the task.
func (l *Local) Run(ctx context.Context, id string, spec job.Spec, listen func(encode.Event)) ([]encode.Result, error) {
	return l.run(ctx, spec, encode.Caller{Name: id, Listen: listen})
}

// Discard has nothing to do: only a journal says what a job has left.
func (l *Local) Discard(context.Context, string) error { return nil }

func (l *Local) run(ctx context.Context, spec job.Spec, caller encode.Caller) ([]encode.Result, error) {
	priority := spec.Priority
	// Whoever submits or retries a job means every file of it.
	spec.Resources, spec.RetryRefused = l.resources, true
	if spec.Priority = priority; l.Prepare != nil {
		l.Prepare(&spec)
	}
	defer l.stages.Delete(caller.Name)
	listen := caller.Listen
	caller.Listen = func(event encode.Event) {
		if event.Kind == encode.Entered {
			l.stages.Store(caller.Name, event.Stage)
		}
		listen(event)
	}
	report, err := l.engine.SubmitFor(ctx, spec, caller).Wait()
	return report.Results, err
}

// attempt is this machine for one task, and keeps the engine's journal in the task's.
type attempt struct {
	local *Local
	task  queue.Task
}

func (a attempt) Run(ctx context.Context, id string, spec job.Spec, listen func(encode.Event)) ([]encode.Result, error) {
	journal, err := encode.OpenJournal(a.task.Journal, a.task.Append)
	if err != nil {
		return nil, err
	}
	caller := encode.Caller{Name: id, Listen: listen, Journal: journal}
	for _, source := range a.task.Peers {
		if info, err := os.Stat(source); err == nil && info.Mode().IsRegular() { // a folder or a URL would take long to size
			caller.Peers = append(caller.Peers, info.Size())
		}
	}
	return a.local.run(ctx, spec, caller)
}

func (a attempt) Discard(context.Context, string) error {
	journal, err := encode.OpenJournal(a.task.Journal, nil)
	if err != nil {
		return err
	}
	return journal.Discard()
}
