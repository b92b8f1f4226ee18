package queue

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"headroom/internal/serve/resource"
)

// ticket is a job's turn. It counts only while the job's row names it, so one that River has already claimed can be taken back.
type ticket struct {
	Job string `json:"job"`
}

func (ticket) Kind() string { return "job" }

// issueTickets gives one to the next few jobs of each priority, in their order, and takes back all others.
// So neither a pause nor a move costs more in a long queue. It returns the jobs that are running.
func (q *Queue) issueTickets(ctx context.Context, tx *sql.Tx) (running []row, _ error) {
	holders, err := read(ctx, tx, noOutcome, "INDEXED BY jobs_with_tickets WHERE ticket IS NOT NULL ORDER BY ticket")
	if err != nil {
		return nil, err
	}
	waiting := make([][]row, len(resource.Priorities))
	var void []row
	q.mu.Lock()
	for _, r := range holders {
		switch {
		case r.State == resource.Running:
			running = append(running, r)
		case q.hold(r) != "":
			void = append(void, r)
		case !r.retrying:
			waiting[r.rank] = append(waiting[r.rank], r)
		}
	}
	q.mu.Unlock()
	for _, r := range void {
		err = cmp.Or(err, q.voidTicket(ctx, tx, r))
	}
	for rank, have := range waiting {
		err = cmp.Or(err, q.issueInOrder(ctx, tx, rank, have))
	}
	return running, err
}

// issueInOrder takes the jobs of a rank that have tickets. River serves those in the order that they were issued.
func (q *Queue) issueInOrder(ctx context.Context, tx *sql.Tx, rank int, have []row) error {
	next, err := q.nextInTurn(ctx, tx, rank)
	if err != nil {
		return err
	}
	for len(have) > 0 && len(next) > 0 && have[0].ID == next[0] {
		have, next = have[1:], next[1:]
	}
	for _, r := range have {
		if err := q.voidTicket(ctx, tx, r); err != nil {
			return err
		}
	}
	for _, id := range next {
		issued, err := q.river.InsertTx(ctx, tx, ticket{id}, &river.InsertOpts{Queue: string(resource.Priorities[rank]), MaxAttempts: len(backoff) + 1})
		if err == nil {
			_, err = tx.ExecContext(ctx, "UPDATE jobs SET ticket = ? WHERE id = ?", issued.Job.ID, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nextInTurn lists as many jobs of a rank as could start at once.
func (q *Queue) nextInTurn(ctx context.Context, tx *sql.Tx, rank int) (ids []string, _ error) {
	held := []string{}
	q.mu.Lock()
	for library := range q.schedules {
		if q.hold(row{Job: resource.Job{Library: library, Request: resource.Request{Priority: resource.Priorities[rank]}}}) != "" {
			held = append(held, library)
		}
	}
	q.mu.Unlock()
	if slices.Contains(held, server) {
		return nil, nil
	}
	list, _ := json.Marshal(held) // strings
	var found []byte
	err := tx.QueryRowContext(ctx, `SELECT json_group_array(id ORDER BY position) FROM (SELECT id, position FROM jobs INDEXED BY jobs_in_turn
		WHERE ended IS NULL AND queued = 1 AND rank = ? AND NOT paused AND NOT retrying AND library NOT IN (SELECT value FROM json_each(?))
		ORDER BY position LIMIT ?)`, rank, string(list), q.Jobs).Scan(&found)
	if err == nil {
		err = json.Unmarshal(found, &ids)
	}
	return ids, err
}

func (q *Queue) voidTicket(ctx context.Context, tx *sql.Tx, r row) error {
	if r.ticket == 0 {
		return nil
	}
	_, err := q.river.JobDeleteTx(ctx, tx, r.ticket)
	if err == nil || errors.Is(err, rivertype.ErrJobRunning) || errors.Is(err, rivertype.ErrNotFound) {
		_, err = tx.ExecContext(ctx, "UPDATE jobs SET ticket = NULL, retrying = false WHERE id = ?", r.ID)
	}
	return err
}
