package queue

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// row is a job as it is stored. Its request has its secrets.
type row struct {
	resource.Job
	seq, position int64
	rank          int
	ticket        int64
	retrying      bool
}

// querier is a transaction, or the readers.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// What a row can be read with: the outcome as a list shows it, all of that, or none.
const (
	listedOutcome = "outcome"
	wholeOutcome  = "coalesce(whole_outcome, outcome)"
	noOutcome     = "'{}'"
)

// read gives the rows that the rest of a query picks.
func read(ctx context.Context, from querier, outcome, rest string, args ...any) (found []row, _ error) {
	rows, err := from.QueryContext(ctx, `SELECT seq, id, state, rank, position, paused, library, coalesce(ticket, 0), retrying, attempts,
		created, started, ended, source, request, `+outcome+` FROM jobs `+rest, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var r row
		var paused bool
		var created, started, ended sql.NullInt64
		var source, request, outcome []byte
		err := rows.Scan(&r.seq, &r.ID, &r.State, &r.rank, &r.position, &paused, &r.Library, &r.ticket, &r.retrying, &r.Attempts,
			&created, &started, &ended, &source, &request, &outcome)
		if err == nil {
			err = json.Unmarshal(request, &r.Request)
		}
		if err == nil {
			err = json.Unmarshal(outcome, &r.Outcome)
		}
		if err != nil {
			return nil, err
		}
		r.Source, r.Paused, r.Priority = string(source), paused, resource.Priorities[r.rank]
		r.Created, r.Started, r.Ended = *timeOf(created), timeOf(started), timeOf(ended)
		found = append(found, r)
	}
	return found, rows.Err()
}

func timeOf(stored sql.NullInt64) *time.Time {
	if !stored.Valid {
		return nil
	}
	return new(time.UnixMilli(stored.Int64).UTC())
}

func find(ctx context.Context, from querier, id string) (row, error) {
	rows, err := read(ctx, from, wholeOutcome, "WHERE id = ?", id)
	if err != nil {
		return row{}, err
	} else if len(rows) == 0 {
		return row{}, diag.Errorf(diag.NotFound, "there is no job %q; it may have been deleted from the history", id)
	}
	return rows[0], nil
}

// describe is a job as users see it.
func (q *Queue) describe(r row) resource.Job {
	job := r.Job
	job.Request = r.Redacted()
	q.mu.Lock()
	defer q.mu.Unlock()
	if a := q.attempts[r.ID]; a != nil && r.State == resource.Running {
		job.Progress = new(a.progress)
	}
	if r.State == resource.Queued {
		if job.Waiting = q.hold(r); job.Waiting == "" && r.retrying {
			job.Waiting = resource.WaitsRetry
		}
	}
	return job
}

func listed(o resource.Outcome) resource.Outcome {
	o.Results = o.Results[:min(len(o.Results), resource.ListedResults)]
	return o
}

// Fold makes texts equal that differ only in letter case, or in how an accent is stored, as macOS's names do.
func Fold(text string) string {
	return norm.NFC.String(cases.Fold().String(strings.ToValidUTF8(text, "\uFFFD")))
}

// searchText holds no secret, since a search could spell it out.
func searchText(id string, request resource.Request, failure *diag.Notice) string {
	request = request.Redacted()
	parts := []string{id, request.Source, request.Output}
	if failure != nil {
		parts = append(parts, string(failure.Code), failure.Message[:min(len(failure.Message), 200)])
	}
	return Fold(strings.Join(parts, "\n"))
}
