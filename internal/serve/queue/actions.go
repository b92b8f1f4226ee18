package queue

import (
	"context"
	"database/sql"
	"errors"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// change runs a transaction on one job. Where that stops an attempt, it waits for the attempt to end.
func (q *Queue) change(ctx context.Context, id string, do func(context.Context, *sql.Tx, row) error) (resource.Job, error) {
	err := q.Update(ctx, func(tx *sql.Tx) error {
		ctx := context.WithoutCancel(ctx)
		r, err := find(ctx, tx, id)
		if err == nil {
			err = do(ctx, tx, r)
		}
		if err == nil && len(q.pending) == 0 { // an end has told of itself
			_, err = q.changed(ctx, tx, id)
		}
		return err
	})
	if err == nil {
		err = q.awaitInterrupted(ctx, id)
	}
	if err != nil {
		return resource.Job{}, err
	}
	return q.Get(ctx, id)
}

func tooLate(r row, action string) error {
	if !r.State.Ended() {
		return nil
	}
	return diag.Errorf(diag.Conflict, "job %s has ended as %s, so it cannot be %s", r.ID, r.State, action)
}

// Pause holds a job back. One that is running stops, and keeps its chunks and its place.
func (q *Queue) Pause(ctx context.Context, id string) (resource.Job, error) {
	return q.setPaused(ctx, id, true, "paused")
}

// Resume undoes Pause.
func (q *Queue) Resume(ctx context.Context, id string) (resource.Job, error) {
	return q.setPaused(ctx, id, false, "resumed")
}

func (q *Queue) setPaused(ctx context.Context, id string, paused bool, action string) (resource.Job, error) {
	return q.change(ctx, id, func(ctx context.Context, tx *sql.Tx, r row) error {
		if err := tooLate(r, action); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "UPDATE jobs SET paused = ? WHERE id = ?", paused, id)
		return err
	})
}

var errCancelled = errors.New("it was cancelled")

// Cancel ends a job, and has its chunks removed. One that was just publishing its output may succeed instead.
func (q *Queue) Cancel(ctx context.Context, id string) (resource.Job, error) {
	return q.change(ctx, id, func(ctx context.Context, tx *sql.Tx, r row) error {
		switch {
		case r.State == resource.Cancelled:
			return nil
		case r.State.Ended():
			return tooLate(r, "cancelled")
		case r.State == resource.Running && q.cancelAttempt(id):
			return nil
		}
		return q.end(ctx, tx, r, resource.Cancelled, r.Outcome)
	})
}

// Retry queues a job that has failed or was cancelled, behind the others of its priority. It also cuts short the wait after an outage.
func (q *Queue) Retry(ctx context.Context, id string) (resource.Job, error) {
	return q.change(ctx, id, func(ctx context.Context, tx *sql.Tx, r row) error {
		switch {
		case r.retrying:
			return q.voidTicket(ctx, tx, r)
		case r.State != resource.Failed && r.State != resource.Cancelled:
			return diag.Errorf(diag.Conflict, "the state of job %s is %s; only one that has failed or was cancelled can be retried", id, r.State)
		}
		_, err := tx.ExecContext(ctx, `UPDATE jobs SET state = 'queued', position = `+lastPosition+`, paused = false, started = NULL, ended = NULL,
			source_bytes = 0, bytes = 0, freed_bytes = 0, outcome = '{}', whole_outcome = NULL, search = ?2 WHERE id = ?3`,
			r.rank, searchText(id, r.Request, nil), id)
		return err
	})
}

// Move puts a job just ahead of another, with that one's priority. Without another, it goes behind all of a priority, or of its own.
// A job that runs and gets another priority starts again from its chunks.
func (q *Queue) Move(ctx context.Context, id string, priority resource.Priority, before string) (resource.Job, error) {
	return q.change(ctx, id, func(ctx context.Context, tx *sql.Tx, r row) (err error) {
		if err = tooLate(r, "moved"); err != nil || before == id {
			return err
		}
		rank := r.rank
		if priority != "" {
			rank, err = rankOf(priority)
		}
		if err == nil && r.State == resource.Queued {
			err = q.voidTicket(ctx, tx, r)
		}
		if err != nil {
			return err
		} else if before != "" {
			return moveAhead(ctx, tx, id, before)
		}
		_, err = tx.ExecContext(ctx, "UPDATE jobs SET rank = ?1, position = "+lastPosition+" WHERE id = ?2", rank, id)
		return err
	})
}

func moveAhead(ctx context.Context, tx *sql.Tx, id, before string) error {
	other, err := find(ctx, tx, before)
	if err != nil {
		return err
	} else if other.State.Ended() {
		return diag.Errorf(diag.Conflict, "`before` names job %s, which has ended; name one that is queued", before)
	}
	_, err = tx.ExecContext(ctx, "UPDATE jobs SET position = position - 1 WHERE ended IS NULL AND queued IN (0, 1) AND rank = ? AND position < ?",
		other.rank, other.position)
	if err == nil {
		_, err = tx.ExecContext(ctx, "UPDATE jobs SET rank = ?, position = ? WHERE id = ?", other.rank, other.position-1, id)
	}
	return err
}

// Delete removes the record of a job that has ended, and the chunks of one that failed. Its outputs stay.
func (q *Queue) Delete(ctx context.Context, id string) error {
	return q.Update(ctx, func(tx *sql.Tx) error { return q.remove(context.WithoutCancel(ctx), tx, id) })
}

func (q *Queue) remove(ctx context.Context, tx *sql.Tx, id string) error {
	r, err := find(ctx, tx, id)
	switch {
	case err != nil:
		return err
	case !r.State.Ended():
		return diag.Errorf(diag.Conflict, "job %s is %s; cancel it first", id, r.State)
	case r.State == resource.Failed:
		err = q.discardLater(ctx, tx, r)
	}
	if err == nil {
		_, err = tx.ExecContext(ctx, "DELETE FROM jobs WHERE id = ?", id)
	}
	q.pending = append(q.pending, Event{Kind: "deleted", ID: id})
	return err
}
