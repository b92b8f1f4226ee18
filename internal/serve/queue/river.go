package queue

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivertype"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// laterAtOnce is the number of webhooks and clean-ups that can be under way.
const laterAtOnce = 16

func (q *Queue) newRiver() (*river.Client[*sql.Tx], error) {
	river.AddWorker(q.workers, &ticketWorker{queue: q})
	river.AddWorker(q.workers, river.WorkFunc(q.discard))
	queues := map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: laterAtOnce}}
	for _, priority := range resource.Priorities {
		queues[string(priority)] = river.QueueConfig{MaxWorkers: q.Jobs, FetchPollInterval: 3 * time.Second} // only for the end of a backoff
	}
	count := river.WorkerMiddlewareFunc(func(ctx context.Context, _ *rivertype.JobRow, work func(context.Context) error) error {
		q.working.Add(1)
		defer q.working.Add(-1)
		return work(ctx)
	})
	return river.NewClient(driver{riversqlite.New(q.db.Writer), q.db.Reader, q.committed}, &river.Config{
		Queues: queues, Workers: q.workers, Middleware: []rivertype.Middleware{count}, Logger: slog.New(asDebug{q.Log.Handler()}),
		// A film can take days. What a dead server left running is put back as River starts.
		JobTimeout: -1, RescueStuckJobsAfter: 100 * 365 * 24 * time.Hour,
		FetchCooldown: time.Millisecond, CompletedJobRetentionPeriod: time.Second,
	})
}

// asDebug lowers River's log: the queue tells of each failure in its own words.
type asDebug struct{ slog.Handler }

func (h asDebug) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, slog.LevelDebug)
}

// Workers is where to add the kinds of work for Later, before Run.
func (q *Queue) Workers() *river.Workers { return q.workers }

// Later stores some other work within Update, or within a function given to OnEnd. River tries it so many times.
func (q *Queue) Later(ctx context.Context, tx *sql.Tx, work river.JobArgs, maxAttempts int) error {
	_, err := q.river.InsertTx(ctx, tx, work, &river.InsertOpts{MaxAttempts: maxAttempts})
	return err
}

// Run does the jobs until the context ends, and returns once those under way have stopped and are queued again.
//
// River polls the database every second, and writes to it every few. So it runs only while it has work,
// and an idle server uses no CPU and lets its disk sleep.
func (q *Queue) Run(ctx context.Context, runner Runner) {
	q.runner = runner
	var clock sync.WaitGroup
	defer clock.Wait()
	clock.Go(func() { q.keepHours(ctx) })
	for ctx.Err() == nil {
		wait, err := q.untilDue(ctx, true)
		if err == nil && wait <= 0 {
			err = q.workOff(ctx)
		}
		if q.logged("cannot start the jobs", err) != nil {
			wait = time.Second
		}
		select {
		case <-ctx.Done():
		case <-q.wake:
		case <-time.After(wait):
		}
	}
}

// untilDue is the time until River has something to do. Leftovers says whether work that it has marked as running counts.
func (q *Queue) untilDue(ctx context.Context, leftovers bool) (time.Duration, error) {
	var seconds float64
	err := q.db.Reader.QueryRowContext(context.WithoutCancel(ctx), `SELECT coalesce(min(unixepoch(scheduled_at, 'subsec')) - unixepoch('subsec'), 3600)
		FROM river_job WHERE state IN ('available', 'scheduled', 'retryable', iif(?, 'running', ''))`, leftovers).Scan(&seconds)
	return time.Duration(seconds * float64(time.Second)), err
}

// linger is how long River stays with nothing to do, so that jobs which come one by one do not each start it.
const linger = 3 * time.Second

// workOff runs River until it has nothing to do.
func (q *Queue) workOff(ctx context.Context) error {
	if err := q.recover(ctx); err != nil {
		return err
	}
	// Its jobs are cancelled with this cause, which it would not give them itself.
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	if err := q.river.Start(running); err != nil {
		return err
	}
	for idle := false; !idle && ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-q.wake:
		case <-time.After(linger):
			wait, err := q.untilDue(ctx, false)
			idle = err == nil && wait > linger && q.working.Load() == 0
		}
	}
	stop(ErrShutdown)
	<-q.river.Stopped()
	return nil
}

// recover puts back what is marked as running, which it cannot be: River is stopped, and the lock keeps other servers away.
// River would wait hours to be sure of that, and has no call for it.
func (q *Queue) recover(ctx context.Context) error {
	return q.Update(ctx, func(tx *sql.Tx) error {
		if err := q.pauseSuspects(context.WithoutCancel(ctx), tx); err != nil {
			return err
		}
		_, err := tx.Exec(`UPDATE river_job SET state = 'available', attempt = attempt - 1 WHERE state = 'running';
			DELETE FROM river_leader;
			UPDATE jobs SET state = 'queued', ticket = NULL, deaths = deaths + 1 WHERE ended IS NULL AND queued = 0`)
		return err
	})
}

// mostDeaths is the number of a job's attempts in a row that may end with the server.
const mostDeaths = 5

// pauseSuspects keeps a job that brings the server down from doing so for ever. It does not fail, since the cause may be another.
func (q *Queue) pauseSuspects(ctx context.Context, tx *sql.Tx) error {
	suspects, err := read(ctx, tx, noOutcome, "WHERE ended IS NULL AND queued = 0 AND deaths + 1 >= ?", mostDeaths)
	why := diag.New(diag.Failed, "the server has crashed or been killed %d times in a row while it ran, so it is paused; "+
		"look for the cause, such as too little memory, in the server's log, and then resume it", mostDeaths)
	outcome, _ := json.Marshal(resource.Outcome{Error: &why}) // plain data
	for _, r := range suspects {
		q.Log.Warn("a job is paused", "job", r.ID, "source", r.Redacted().Source, "error", why.Message)
		if _, err := tx.ExecContext(ctx, "UPDATE jobs SET state = 'queued', ticket = NULL, paused = true, deaths = 0, outcome = ? WHERE id = ?", string(outcome), r.ID); err != nil {
			return err
		} else if _, err := q.changed(ctx, tx, r.ID); err != nil {
			return err
		}
	}
	return err
}

func (q *Queue) logged(what string, err error) error {
	if err != nil {
		q.Log.Error(what, "error", q.db.Explain(err))
	}
	return err
}
