package queue

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// attempt is a job's hold on its runner. The queue's mu guards the fields that change.
type attempt struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	done chan struct{}
	// priority is the one that it was started at, in River's queue for rank.
	priority  resource.Priority
	rank      int
	progress  resource.Progress
	cancelled bool
}

// claim waits until nothing else is at a job's files.
func (q *Queue) claim(ctx context.Context, id string) (_ *attempt, release func()) {
	a := &attempt{done: make(chan struct{})}
	a.ctx, a.stop = context.WithCancelCause(ctx)
	q.mu.Lock()
	defer q.mu.Unlock()
	for other := q.attempts[id]; other != nil; other = q.attempts[id] {
		q.mu.Unlock()
		<-other.done
		q.mu.Lock()
	}
	q.attempts[id] = a
	return a, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		a.stop(nil)
		delete(q.attempts, id)
		close(a.done)
	}
}

// The causes for which an attempt is stopped, and its job queued again.
var (
	errHeld          = errors.New("it is held back")
	errReprioritized = errors.New("it has another priority")
)

func (q *Queue) interruptIfOutOfTurn(r row) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch a := q.attempts[r.ID]; {
	case a == nil || a.priority == "":
	case q.hold(r) != "":
		a.stop(errHeld)
	case a.rank != r.rank || a.priority != q.priority(r):
		a.stop(errReprioritized)
	}
}

// cancelAttempt reports whether there is one. It will then end the job.
func (q *Queue) cancelAttempt(id string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	a := q.attempts[id]
	if a == nil || a.priority == "" {
		return false
	}
	a.cancelled = true
	a.stop(errCancelled)
	return true
}

func (q *Queue) awaitInterrupted(ctx context.Context, id string) error {
	q.mu.Lock()
	a := q.attempts[id]
	q.mu.Unlock()
	if a == nil || a.ctx.Err() == nil {
		return nil
	}
	select {
	case <-a.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// outages are the failures that pass by themselves, and backoff the waits before each further try.
var (
	outages = []diag.Code{diag.StorageUnavailable, diag.FolderUnavailable, diag.OutputLocked}
	backoff = []time.Duration{2 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour}
)

type ticketWorker struct {
	river.WorkerDefaults[ticket]
	queue *Queue
}

func (*ticketWorker) NextRetry(turn *river.Job[ticket]) time.Time {
	return time.Now().Add(backoff[min(turn.Attempt, len(backoff))-1])
}

// Work makes one attempt at a job. It returns an error only to have River try again later.
func (w *ticketWorker) Work(ctx context.Context, turn *river.Job[ticket]) error {
	q := w.queue
	a, release := q.claim(ctx, turn.Args.Job)
	defer release()
	var task *Task
	if !q.persist(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		task, err = q.begin(ctx, tx, turn, a)
		return err
	}) {
		return river.JobSnooze(0)
	} else if task == nil {
		return nil
	}
	outcome := q.runner.Run(a.ctx, *task, func(p resource.Progress) {
		q.mu.Lock()
		a.progress = p
		q.mu.Unlock()
		q.Announce(Event{Kind: "progress", ID: task.ID, Progress: &p})
	})
	var again error
	if !q.persist(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		again, err = q.conclude(ctx, tx, turn, a, outcome)
		return err
	}) {
		return river.JobSnooze(0)
	}
	return again
}

// persist tries a transaction until it commits or the server stops. A full disk thus holds a job up, and loses nothing of it.
func (q *Queue) persist(ctx context.Context, do func(context.Context, *sql.Tx) error) bool {
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 10*time.Second) {
		if q.logged("cannot store the state of a job", q.Update(ctx, func(tx *sql.Tx) error { return do(context.WithoutCancel(ctx), tx) })) == nil {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(wait):
		}
	}
}

// begin marks a job as running, and gives no task if its ticket has been taken back.
func (q *Queue) begin(ctx context.Context, tx *sql.Tx, turn *river.Job[ticket], a *attempt) (*Task, error) {
	rows, err := read(ctx, tx, noOutcome, "WHERE ticket = ? AND queued", turn.ID)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	r := rows[0]
	task := &Task{ID: r.ID, Request: r.Request, Library: r.Library, Append: func(entry []byte) error {
		if q.persist(a.ctx, func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, "INSERT INTO journal (job, entry) VALUES (?, ?)", r.ID, entry)
			return err
		}) {
			return nil
		}
		return a.ctx.Err()
	}}
	peers, err := read(ctx, tx, noOutcome, "INDEXED BY jobs_with_tickets WHERE ticket IS NOT NULL AND rank = ? AND id != ? AND NOT retrying ORDER BY ticket LIMIT ?",
		r.rank, r.ID, q.Jobs-1)
	if err != nil {
		return nil, err
	}
	for _, peer := range peers {
		task.Peers = append(task.Peers, peer.Source)
	}
	q.mu.Lock()
	a.rank, a.priority, task.Priority = r.rank, q.priority(r), q.priority(r)
	q.mu.Unlock()
	_, err = tx.ExecContext(ctx, `UPDATE jobs SET state = 'running', attempts = attempts + 1, started = coalesce(started, ?), retrying = false,
		outcome = '{}' WHERE id = ?`, time.Now().UnixMilli(), r.ID)
	if err == nil {
		task.Journal, err = readJournal(ctx, tx, r.ID)
	}
	if err == nil {
		_, err = q.changed(ctx, tx, r.ID)
	}
	return task, err
}

func readJournal(ctx context.Context, tx *sql.Tx, id string) (entries [][]byte, _ error) {
	rows, err := tx.QueryContext(ctx, "SELECT entry FROM journal WHERE job = ? ORDER BY seq", id)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var entry []byte
		if err := rows.Scan(&entry); err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, rows.Err()
}

// conclude ends a job after an attempt, or queues it again. After an outage it keeps its ticket, and again is the failure.
func (q *Queue) conclude(ctx context.Context, tx *sql.Tx, turn *river.Job[ticket], a *attempt, o resource.Outcome) (again, _ error) {
	r, err := find(ctx, tx, turn.Args.Job)
	if err == nil {
		_, err = tx.ExecContext(ctx, "UPDATE jobs SET deaths = 0 WHERE id = ? AND deaths > 0", r.ID)
	}
	if err != nil {
		return nil, err
	}
	q.mu.Lock()
	cancelled := a.cancelled
	q.mu.Unlock()
	switch {
	case o.Error == nil:
		return nil, q.end(ctx, tx, r, resource.Succeeded, o)
	case cancelled:
		return nil, q.end(ctx, tx, r, resource.Cancelled, o)
	case a.ctx.Err() != nil:
		_, err = tx.ExecContext(ctx, "UPDATE jobs SET state = 'queued', ticket = NULL WHERE id = ?", r.ID)
	case slices.Contains(outages, o.Error.Code) && turn.Attempt < turn.MaxAttempts:
		why, _ := json.Marshal(resource.Outcome{Error: o.Error}) // plain data
		_, err = tx.ExecContext(ctx, "UPDATE jobs SET state = 'queued', retrying = true, outcome = ? WHERE id = ?", string(why), r.ID)
		again = errors.New(string(o.Error.Code))
	default:
		return nil, q.end(ctx, tx, r, resource.Failed, o)
	}
	if err == nil {
		_, err = q.changed(ctx, tx, r.ID)
	}
	return again, err
}
