// Package runner does the queue's jobs: it gives each to a backend, and words what that tells as the API's documents.
package runner

import (
	"context"
	"reflect"

	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/machine/pool"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// Backend is where jobs run: this machine, or a cluster.
type Backend interface {
	// Run gives an error only where no source could be started. listen hears one event at a time.
	Run(ctx context.Context, id string, spec job.Spec, listen func(encode.Event)) ([]encode.Result, error)
	// Discard removes what the attempts have left.
	Discard(ctx context.Context, id string) error
}

// Runner is a queue.Runner.
type Runner struct {
	// Spec says what a task is to do. It must not fail because the source is missing: an earlier attempt may have replaced it.
	Spec    func(context.Context, queue.Task) (job.Spec, error)
	Backend Backend
}

// Inspecting is the priority of the samples that a user waits for. Only urgent jobs go first.
const Inspecting pool.Priority = 2

var priorities = map[resource.Priority]pool.Priority{resource.Urgent: Inspecting + 1, resource.High: 1, resource.Low: -1, resource.Idle: pool.Idle}

// Run is one attempt at a job.
func (r Runner) Run(ctx context.Context, task queue.Task, tell func(resource.Progress)) resource.Outcome {
	var last resource.Progress
	var follow follower
	results, err := r.run(ctx, task, func(event encode.Event) {
		now := follow.hear(event)
		if now.Transcodes = r.transcodes(task.ID); len(now.Transcodes) == 0 {
			now.Transcodes = last.Transcodes
		}
		if !reflect.DeepEqual(now, last) {
			last = now
			tell(now)
		}
	})
	outcome := outcomeOf(results, err)
	outcome.Transcodes = last.Transcodes
	return outcome
}

func (r Runner) run(ctx context.Context, task queue.Task, listen func(encode.Event)) (_ []encode.Result, err error) {
	defer diag.Recover(&err)
	spec, err := r.Spec(ctx, task)
	if err != nil {
		return nil, err
	}
	spec.Priority = priorities[task.Priority]
	return r.backend(task).Run(ctx, task.ID, spec, listen)
}

// backend lends this machine the task's journal. A cluster keeps its own state.
func (r Runner) backend(task queue.Task) Backend {
	if local, ok := r.Backend.(*Local); ok {
		return attempt{local, task}
	}
	return r.Backend
}

func (r Runner) transcodes(id string) []string {
	if cluster, ok := r.Backend.(interface{ Transcodes(id string) []string }); ok {
		return cluster.Transcodes(id)
	}
	return nil
}

// Discard removes what the attempts of a job have left.
func (r Runner) Discard(ctx context.Context, task queue.Task) error {
	return r.backend(task).Discard(ctx, task.ID)
}
