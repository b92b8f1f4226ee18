package queue

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/riverqueue/river"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// end moves a job to the history, in one transaction with all that follows from that.
func (q *Queue) end(ctx context.Context, tx *sql.Tx, r row, state resource.State, o resource.Outcome) error {
	if state == resource.Cancelled {
		o.Error = new(diag.Text(diag.Cancelled, errCancelled.Error()))
		if err := q.discardLater(ctx, tx, r); err != nil {
			return err
		}
	}
	brief, err := json.Marshal(listed(o))
	var whole []byte
	if err == nil && len(o.Results) > resource.ListedResults {
		whole, err = json.Marshal(o)
	}
	if err == nil {
		err = q.voidTicket(ctx, tx, r)
	}
	if err != nil {
		return err
	}
	var freed int64
	if r.Replace {
		freed = o.SourceBytes - o.Bytes
	}
	_, err = tx.ExecContext(ctx, `UPDATE jobs SET state = ?1, ended = ?2, paused = false, source_bytes = ?3, bytes = ?4, freed_bytes = ?5, search = ?6,
		outcome = ?7, whole_outcome = nullif(?8, '') WHERE id = ?9`,
		state, time.Now().UnixMilli(), o.SourceBytes, o.Bytes, freed, searchText(r.ID, r.Request, o.Error), string(brief), string(whole), r.ID)
	if err == nil && state == resource.Succeeded {
		_, err = tx.ExecContext(ctx, "DELETE FROM journal WHERE job = ?", r.ID)
	}
	if err != nil {
		return err
	}
	job, err := q.changed(ctx, tx, r.ID)
	for _, hook := range q.onEnd {
		if err == nil {
			err = hook(ctx, tx, job, r.Request)
		}
	}
	return err
}

// leftovers are those of a job that will not run again. They name all that the runner needs, since its record may be gone.
type leftovers struct {
	Job     string   `json:"job"`
	Journal [][]byte `json:"journal,omitempty"`
}

func (leftovers) Kind() string { return "discard" }

// discardAttempts span about twenty minutes of River's backoff.
const discardAttempts = 6

func (q *Queue) discardLater(ctx context.Context, tx *sql.Tx, r row) error {
	if r.Attempts == 0 {
		return nil
	}
	journal, err := readJournal(ctx, tx, r.ID)
	if err != nil {
		return err
	}
	return q.Later(ctx, tx, leftovers{r.ID, journal}, discardAttempts)
}

func (q *Queue) discard(ctx context.Context, work *river.Job[leftovers]) error {
	left := work.Args
	retried := func() bool {
		r, err := find(ctx, q.db.Reader, left.Job)
		return err == nil && r.State != resource.Cancelled
	}
	if retried() {
		return nil
	}
	_, release := q.claim(ctx, left.Job)
	defer release()
	if retried() {
		return nil
	}
	err := q.runner.Discard(ctx, Task{ID: left.Job, Journal: left.Journal})
	if err != nil {
		q.Log.Warn("cannot remove what a job has left", "job", left.Job, "error", err)
	}
	return err
}

func (q *Queue) logEnd(job *resource.Job) {
	switch {
	case job == nil || !job.State.Ended():
	case job.State == resource.Failed:
		q.Log.Warn("a job has failed", "job", job.ID, "source", job.Source, "code", job.Error.Code, "error", job.Error.Message)
	default:
		q.Log.Info("a job has ended", "job", job.ID, "source", job.Source, "state", job.State, "outputs", job.Made, "bytes", job.Bytes)
	}
}
