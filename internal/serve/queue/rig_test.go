package queue

import (
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"testing"
	"time"

	"headroom/internal/serve/database"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// rig is a queue on a real database, whose attempts last until the test ends them.
type rig struct {
	*Queue
	t         *testing.T
	dir       string
	started   chan *run
	discarded chan string
	ends      chan resource.Job
	stop      func()
}

type run struct {
	Task
	ctx context.Context
	end chan resource.Outcome
}

func (r *rig) Run(ctx context.Context, task Task, tell func(resource.Progress)) resource.Outcome {
	attempt := &run{task, ctx, make(chan resource.Outcome, 1)}
	tell(resource.Progress{Done: 0.5})
	r.started <- attempt
	select {
	case outcome := <-attempt.end:
		return outcome
	case <-ctx.Done():
		return resource.Outcome{Error: new(diag.Of(ctx.Err()))}
	}
}

func (r *rig) Discard(_ context.Context, task Task) error {
	r.discarded <- task.ID
	return nil
}

// openRig starts no job. Its clock stands at noon.
func openRig(t *testing.T, dir string) *rig {
	t.Helper()
	db := must(database.Open(t.Context(), dir))(t)
	noon := func() time.Time { return time.Date(2026, time.March, 4, 12, 0, 0, 0, time.UTC) }
	r := &rig{t: t, dir: dir, started: make(chan *run, 100), discarded: make(chan string, 100), ends: make(chan resource.Job, 1000), stop: db.Close}
	r.Queue = must(New(t.Context(), db, Options{Jobs: 1, Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Now: noon}))(t)
	r.OnEnd(func(_ context.Context, _ *sql.Tx, job resource.Job, _ resource.Request) error {
		r.ends <- job
		return nil
	})
	t.Cleanup(func() { r.stop() })
	return r
}

func (r *rig) start() *rig {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Queue.Run(ctx, r) })
	r.stop = func() {
		cancel()
		running.Wait()
		r.db.Close()
	}
	return r
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (r *rig) submit(source string, priority resource.Priority) string {
	r.t.Helper()
	return r.submitAs(Submission{Request: resource.Request{Source: source, Priority: priority}}).ID
}

func (r *rig) submitAs(s Submission) resource.Job {
	r.t.Helper()
	jobs, _, err := r.Submit(r.t.Context(), s)
	return must(jobs, err)(r.t)[0]
}

func (r *rig) get(id string) resource.Job {
	r.t.Helper()
	return must(r.Get(r.t.Context(), id))(r.t)
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(2 * time.Minute):
		t.Fatalf("no %T came", value)
	}
	return value
}

// next is the next attempt to start, which has to be at a source.
func (r *rig) next(source string) *run {
	r.t.Helper()
	attempt := receive(r.t, r.started)
	if attempt.Source != source {
		r.t.Fatalf("%q started, and %q should have", attempt.Source, source)
	}
	return attempt
}

// finish ends an attempt, and with it its job.
func (r *rig) finish(attempt *run, outcome resource.Outcome) {
	r.t.Helper()
	attempt.end <- outcome
	r.await(attempt.ID, func(job resource.Job) bool { return job.State.Ended() })
}

func (r *rig) await(id string, reached func(resource.Job) bool) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.t.Context())
	defer cancel()
	for events := r.Subscribe(ctx); ; receive(r.t, events) {
		if reached(r.get(id)) {
			return
		}
	}
}

func failure(code diag.Code) resource.Outcome {
	return resource.Outcome{Error: new(diag.New(code, "it went wrong"))}
}
