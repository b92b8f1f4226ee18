// Package inspect answers what a user asks before a job: what a source holds, what the job would come to, and what it would look like.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/semaphore"

	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/serve/confine"
	"headroom/internal/serve/resource"
	"headroom/internal/serve/runner"
)

// The most probes at once, and the most predictions and previews. Others wait their turn.
const mostProbes, mostSamplings = 4, 2

// Options say what samples run on, and where they are written.
type Options struct {
	// Resources are those of the server's jobs, and Prepare is runner.Local's.
	Resources job.Resources
	Prepare   func(*job.Spec)
	// Scratch is a directory that is the Inspector's alone. New removes what a killed server has left there.
	Scratch string
}

// Inspector may be used by any goroutine.
type Inspector struct {
	options           Options
	engine            *encode.Engine
	bounds            *confine.Bounds
	probes, samplings *semaphore.Weighted
}

// New makes one.
func New(engine *encode.Engine, bounds *confine.Bounds, options Options) *Inspector {
	_ = os.RemoveAll(options.Scratch) // each sample has a directory of its own, so what stays is in nobody's way
	return &Inspector{options, engine, bounds, semaphore.NewWeighted(mostProbes), semaphore.NewWeighted(mostSamplings)}
}

// begin waits for a turn, and gives the job that samples a request. Unless it fails, the turn has to be released.
func (i *Inspector) begin(ctx context.Context, turns *semaphore.Weighted, request resource.Request) (job.Spec, error) {
	spec, err := i.bounds.Spec(request, job.Sample)
	if err != nil {
		return spec, err
	}
	spec.Resources, spec.WorkDir, spec.RetryRefused = i.options.Resources, i.options.Scratch, true
	if spec.Priority = runner.Inspecting; i.options.Prepare != nil {
		i.options.Prepare(&spec)
	}
	return spec, turns.Acquire(ctx, 1)
}

// blame is the error of a source, worded for a server's user.
func blame(source string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	} else if source != "" {
		err = fmt.Errorf("%s: %w", resource.EscapePath(source), err)
	}
	return runner.Failure(err).Err()
}
