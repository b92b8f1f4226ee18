// Package transcode takes each source through the same steps, on one pool of workers:
//
//	plan → encode chunks → join → verify → publish
//
// Run does them all on this machine, and Stage shares them among several. The steps after planning
// know a job only by its plan and its store.
package transcode

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// Run carries out a request. It returns an error only where no source could be started;
// a source that fails has the error in its Result, and does not stop the others.
func Run(ctx context.Context, request Request, progress *Progress) (Report, error) {
	r := newRun(request, progress)
	defer r.disconnect()
	if err := r.connect(); err != nil {
		return Report{}, refuse(err)
	}
	if err := r.prepare(ctx); err != nil {
		return Report{}, refuse(err)
	}
	r.triage(ctx)
	r.begin()
	copied, uncopied := r.copySidecars(ctx)
	r.runJobs(ctx)
	report := Report{Results: append(r.results(), uncopied...), Sidecars: copied, Shape: r.shape}
	if r.pool != nil {
		report.Slots = r.slots()
	}
	return report, nil
}

// step is one part of a job.
type step func(context.Context) error

// steps is the whole way from a source to its output.
func (j *job) steps() []step {
	switch {
	case j.run.DryRun:
		return []step{j.plan, j.takeStock, j.describe}
	case j.run.Sample:
		return []step{j.plan, j.predict}
	case j.container.Streams():
		return []step{j.plan, j.takeStock, j.encode, j.review, j.join, j.pack, j.reconcileStream, j.verifyStream, j.publishStream}
	}
	return []step{j.plan, j.takeStock, j.loadJoin, j.encode, j.review, j.join, j.fit, j.weigh, j.verify, j.publish}
}

// take stops at the first step that fails, or that finds the source not to be worth the rest.
func (j *job) take(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		if err := step(ctx); err != nil || j.Skipped != "" {
			return err
		}
	}
	return nil
}

// runJobs starts each job just before the pool needs it, so that only those in progress take scratch space.
// One is planned at a time.
func (r *run) runJobs(ctx context.Context) {
	// The largest go first, so that the small ones fill the end. Those that need no work are told of at once.
	order := slices.SortedStableFunc(slices.Values(r.jobs), func(a, b *job) int { return cmp.Compare(b.weight, a.weight) })
	for _, j := range order[r.sources:] {
		j.close()
	}
	ended, running := make(chan struct{}, r.sources), 0
	for _, j := range order[:r.sources] {
		if r.pool != nil {
			// Checking can be slower than encoding, and the files that wait for it must not pile up.
			for ; running > 2*r.shape.Workers; running-- {
				<-ended
			}
			select {
			case <-r.pool.Hungry():
			case <-ctx.Done():
			}
		}
		queued := make(chan struct{})
		j.queued, running = sync.OnceFunc(func() { close(queued) }), running+1
		go func() {
			if j.Err = ctx.Err(); j.Err == nil {
				j.Err = j.take(ctx, j.steps()...)
			}
			j.close()
			j.queued()
			ended <- struct{}{}
		}()
		<-queued
	}
	for range running {
		<-ended
	}
}
