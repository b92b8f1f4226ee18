package webhook

import (
	"context"
	"database/sql"
	"time"

	"headroom/internal/serve/resource"
	"headroom/internal/text/redact"
)

func addDelivery(ctx context.Context, tx *sql.Tx, m message, event string) error {
	_, err := tx.ExecContext(ctx, "INSERT INTO deliveries (id, job, event, origin, state) VALUES (?, ?, ?, ?, ?)",
		m.ID, m.Job, event, redact.Origin(m.URL), resource.DeliveryPending)
	return err
}

func (s *Sender) record(ctx context.Context, id, state string, attempts int, next time.Time, failure error) error {
	why := ""
	if failure != nil {
		why = failure.Error()
	}
	return s.options.DB.Update(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE deliveries SET state = ?, attempts = ?, last_attempt = ?, next_attempt = ?, error = ? WHERE id = ?",
			state, attempts, time.Now().UnixMilli(), sql.NullInt64{Int64: next.UnixMilli(), Valid: state == resource.DeliveryPending}, why, id)
		return err
	})
}

// Deliveries lists those of a job, the oldest first.
func (s *Sender) Deliveries(ctx context.Context, job string) ([]resource.Delivery, error) {
	if _, err := s.options.Queue.Get(ctx, job); err != nil {
		return nil, err
	}
	return s.list(ctx, "job = ? ORDER BY rowid", job)
}

// Failing lists so many of those whose last attempt has failed, the latest first.
func (s *Sender) Failing(ctx context.Context, limit int) ([]resource.Delivery, error) {
	return s.list(ctx, "error != '' ORDER BY last_attempt DESC LIMIT ?", limit)
}

func (s *Sender) list(ctx context.Context, where string, value any) ([]resource.Delivery, error) {
	rows, err := s.options.DB.Reader.QueryContext(ctx,
		"SELECT id, job, event, origin, state, attempts, last_attempt, next_attempt, error FROM deliveries WHERE "+where, value)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []resource.Delivery{}
	for rows.Next() {
		var (
			d          resource.Delivery
			last, next *int64
		)
		if err := rows.Scan(&d.ID, &d.Job, &d.Event, &d.URL, &d.State, &d.Attempts, &last, &next, &d.Error); err != nil {
			return nil, err
		}
		d.LastAttempt, d.NextAttempt = moment(last), moment(next)
		all = append(all, d)
	}
	return all, rows.Err()
}

func moment(milliseconds *int64) *time.Time {
	if milliseconds == nil {
		return nil
	}
	return new(time.UnixMilli(*milliseconds).UTC())
}

// Counts gives the numbers of those that are Failing: that will be tried again, and that are given up.
func (s *Sender) Counts(ctx context.Context) (retrying, failed int, err error) {
	err = s.options.DB.Reader.QueryRowContext(ctx, "SELECT count(*) FILTER (WHERE state = ?), count(*) FILTER (WHERE state = ?) FROM deliveries WHERE error != ''",
		resource.DeliveryPending, resource.DeliveryFailed).Scan(&retrying, &failed)
	return retrying, failed, err
}
