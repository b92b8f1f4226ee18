// Package queue keeps the server's jobs, from their acceptance to their end, and then as history.
//
// The table of jobs says what is to be done, and in which order. River does the running: the jobs that are next in turn have a
// ticket, which is a job of River's. It claims those, keeps to the number that may run at once, and backs off after an outage.
// Each priority is a queue of its own there, so that a job never waits for one of lower priority to end: it starts,
// and the engine's pool gives it the CPUs.
package queue

import (
	"context"
	"database/sql"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"headroom/internal/serve/database"
	"headroom/internal/serve/resource"
)

// Options are fixed for the life of a queue.
type Options struct {
	// Jobs is the most of one priority that run at once, or 0 for the default.
	Jobs int
	Log  *slog.Logger
	// Now tells the time for working hours, if it is set.
	Now func() time.Time
}

// defaultJobs lets two jobs fill the CPUs while a third plans or joins. A short clip can fill about eight.
func defaultJobs() int { return max(3, runtime.GOMAXPROCS(0)/8) }

// Queue is the one of a database.
type Queue struct {
	Options
	db      *database.DB
	river   *river.Client[*sql.Tx]
	workers *river.Workers
	runner  Runner
	onEnd   []func(context.Context, *sql.Tx, resource.Job, resource.Request) error
	hub     hub
	// wake tells Run, and committed River, that there may be work. working counts River's jobs that are under way.
	wake, committed chan struct{}
	working         atomic.Int32
	// behind says that the jobs have yet to follow the schedules, as after a full disk.
	behind atomic.Bool

	// updating is held from a transaction's start until its events, which gather in pending, are told.
	updating sync.Mutex
	pending  []Event

	// mu guards the rest. The server's own schedule is that of the library "".
	mu        sync.Mutex
	schedules map[string]schedule
	attempts  map[string]*attempt
}

// New opens the queue. It accepts jobs at once, and starts none before Run.
func New(ctx context.Context, db *database.DB, o Options) (_ *Queue, err error) {
	if o.Jobs == 0 {
		o.Jobs = defaultJobs()
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	q := &Queue{
		Options: o, db: db, workers: river.NewWorkers(), wake: make(chan struct{}, 1), committed: make(chan struct{}, 1),
		schedules: map[string]schedule{}, attempts: map[string]*attempt{},
	}
	if q.river, err = q.newRiver(); err != nil {
		return nil, err
	}
	return q, q.loadSettings(ctx)
}

// OnEnd adds a function for the transaction that ends a job. It gets the request with its secrets too.
// It may call SubmitTx and Later, and nothing else that changes the queue. Add it before Run.
func (q *Queue) OnEnd(hook func(ctx context.Context, tx *sql.Tx, job resource.Job, secret resource.Request) error) {
	q.onEnd = append(q.onEnd, hook)
}

// Update runs a transaction, and then has what runs, and what subscribers know, follow from it.
func (q *Queue) Update(ctx context.Context, do func(*sql.Tx) error) error {
	q.updating.Lock()
	defer q.updating.Unlock()
	q.pending = nil
	var running []row
	err := q.db.Update(ctx, func(tx *sql.Tx) (err error) {
		if err = do(tx); err == nil {
			running, err = q.issueTickets(context.WithoutCancel(ctx), tx)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, r := range running {
		q.interruptIfOutOfTurn(r)
	}
	for _, event := range q.pending {
		q.Announce(event)
		q.logEnd(event.Job)
	}
	for _, waiting := range []chan struct{}{q.wake, q.committed} {
		select {
		case waiting <- struct{}{}:
		default:
		}
	}
	return nil
}

// changed reads a job that a transaction has changed, and has subscribers told of it after the commit.
func (q *Queue) changed(ctx context.Context, tx *sql.Tx, id string) (resource.Job, error) {
	r, err := find(ctx, tx, id)
	if err != nil {
		return resource.Job{}, err
	}
	job := q.describe(r)
	brief := job
	brief.Outcome = listed(job.Outcome)
	q.pending = append(q.pending, Event{Kind: "job", ID: id, Job: &brief})
	return job, nil
}
