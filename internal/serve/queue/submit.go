package queue

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// MostQueued is the number of jobs that can wait.
const MostQueued = 100_000

// Submission is a request, which has been checked.
type Submission struct {
	resource.Request
	// Library is the ID of the one that the source is a file of, if any.
	Library string
	// Given is the request as it came, if checking has changed it. One that repeats a key is compared by that.
	Given *resource.Request
}

// Submit accepts all of some jobs or none, and returns once they are on the disk.
// A request that repeats a key gets the job that has it; fresh says that not all did.
func (q *Queue) Submit(ctx context.Context, all ...Submission) (jobs []resource.Job, fresh bool, _ error) {
	err := q.Update(ctx, func(tx *sql.Tx) (err error) {
		jobs, err = q.SubmitTx(ctx, tx, all...)
		fresh = len(q.pending) > 0
		return err
	})
	if err != nil {
		return nil, false, err
	}
	return jobs, fresh, nil
}

// SubmitTx is Submit within Update, or within a function given to OnEnd.
func (q *Queue) SubmitTx(ctx context.Context, tx *sql.Tx, all ...Submission) ([]resource.Job, error) {
	ctx = context.WithoutCancel(ctx)
	jobs := make([]resource.Job, len(all))
	for i, s := range all {
		var err error
		if jobs[i], err = q.add(ctx, tx, s); err != nil {
			return nil, resource.ItemError{Index: i, Err: err}
		}
	}
	var queued int
	if err := tx.QueryRowContext(ctx, "SELECT jobs FROM totals WHERE state = 'queued'").Scan(&queued); err != nil || queued <= MostQueued {
		return jobs, err
	}
	return nil, diag.Errorf(diag.LimitExceeded, "the queue holds at most %d jobs; send these once some have ended, or make their folder a library", MostQueued)
}

func (q *Queue) add(ctx context.Context, tx *sql.Tx, s Submission) (resource.Job, error) {
	var digest []byte
	if s.IdempotencyKey != "" {
		digest = digestOf(*cmp.Or(s.Given, &s.Request))
		if job, err := q.repeat(ctx, tx, s.IdempotencyKey, digest); !errors.Is(err, sql.ErrNoRows) {
			return job, err
		}
	}
	rank, err := rankOf(cmp.Or(s.Priority, resource.Normal))
	if err != nil {
		return resource.Job{}, err
	}
	request, err := json.Marshal(s.Request)
	if err != nil {
		return resource.Job{}, diag.Wrap(diag.InvalidRecipe, err)
	}
	id := strings.ToLower(rand.Text()[:16])
	_, err = tx.ExecContext(ctx, `INSERT INTO jobs (id, state, rank, position, paused, library, created, idempotency_key, digest, search, source, request)
		VALUES (?2, 'queued', ?1, `+lastPosition+`, ?3, ?4, ?5, nullif(?6, ''), ?7, ?8, ?9, ?10)`,
		rank, id, s.Paused, s.Library, time.Now().UnixMilli(), s.IdempotencyKey, digest, searchText(id, s.Request, nil), []byte(s.Source), string(request))
	if err != nil {
		return resource.Job{}, err
	}
	return q.changed(ctx, tx, id)
}

// lastPosition is behind every job of the rank ?1, also one that runs and may yet be queued again.
const lastPosition = `1 + max(
	coalesce((SELECT max(position) FROM jobs WHERE ended IS NULL AND queued = 0 AND rank = ?1), 0),
	coalesce((SELECT max(position) FROM jobs WHERE ended IS NULL AND queued = 1 AND rank = ?1), 0))`

func rankOf(priority resource.Priority) (int, error) {
	rank := slices.Index(resource.Priorities, priority)
	if rank < 0 {
		return 0, diag.Errorf(diag.InvalidRequest, "`priority` is urgent, high, normal, low or idle, not %q", priority)
	}
	return rank, nil
}

// repeat gives the job that has a key, or sql.ErrNoRows.
func (q *Queue) repeat(ctx context.Context, tx *sql.Tx, key string, digest []byte) (resource.Job, error) {
	var id string
	var first []byte
	if err := tx.QueryRowContext(ctx, "SELECT id, digest FROM jobs WHERE idempotency_key = ?", key).Scan(&id, &first); err != nil {
		return resource.Job{}, err
	} else if !bytes.Equal(first, digest) {
		return resource.Job{}, diag.Errorf(diag.Conflict, "`idempotencyKey` is that of job %s, which asked for something else; give each request a key of its own", id)
	}
	r, err := find(ctx, tx, id)
	return q.describe(r), err
}

// digestOf is the same whatever the order of a recipe's keys.
func digestOf(r resource.Request) []byte {
	var recipe any
	_ = json.Unmarshal(r.Recipe.RawMessage, &recipe) // a request may have none
	r.Priority, r.Recipe = cmp.Or(r.Priority, resource.Normal), resource.Recipe{}
	data, _ := json.Marshal([]any{r, recipe}) // plain data
	sum := sha256.Sum256(data)
	return sum[:]
}

// Repeated reports whether a job has the request's key. Such a request needs no checking: its source may be gone by now.
func (q *Queue) Repeated(ctx context.Context, r resource.Request) bool {
	return r.IdempotencyKey != "" &&
		q.db.Reader.QueryRowContext(ctx, "SELECT 1 FROM jobs WHERE idempotency_key = ?", r.IdempotencyKey).Scan(new(int)) == nil
}
