package queue

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"headroom/internal/serve/hours"
	"headroom/internal/serve/resource"
)

// server stands for the server among the libraries.
const server = ""

type schedule struct {
	resource.Schedule
	week hours.Week
	// closed says that it was outside its hours when the clock was last read.
	closed bool
}

func (q *Queue) parseSchedule(s resource.Schedule) (schedule, error) {
	week, err := hours.Parse(s.Hours)
	return schedule{s, week, !week.Holds(q.Now())}, err
}

// hold says what keeps a job from running, if anything. The caller holds mu.
func (q *Queue) hold(r row) string {
	all, own := q.schedules[server], q.schedules[r.Library]
	switch {
	case r.Paused:
		return resource.WaitsPaused
	case all.Paused:
		return resource.WaitsServerPaused
	case own.Paused:
		return resource.WaitsLibraryHeld
	case (all.closed || own.closed) && r.Priority != resource.Urgent:
		return resource.WaitsHours
	}
	return ""
}

// priority is the one that a job runs at. The caller holds mu.
func (q *Queue) priority(r row) resource.Priority {
	if (q.schedules[server].IdleOnly || q.schedules[r.Library].IdleOnly) && r.Priority != resource.Urgent {
		return resource.Idle
	}
	return r.Priority
}

// Settings gives the server's.
func (q *Queue) Settings() resource.Settings {
	q.mu.Lock()
	defer q.mu.Unlock()
	return resource.Settings{Schedule: q.schedules[server].Schedule}
}

// Working reports whether the server is within its working hours.
func (q *Queue) Working() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.schedules[server].closed
}

func (q *Queue) loadSettings(ctx context.Context) error {
	var settings resource.Settings
	var data []byte
	err := q.db.Reader.QueryRowContext(ctx, "SELECT value FROM settings WHERE name = 'server'").Scan(&data)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if err == nil {
		q.schedules[server], err = q.parseSchedule(settings.Schedule)
	}
	return err
}

// SetSettings stores the server's. Jobs that they hold back stop.
func (q *Queue) SetSettings(ctx context.Context, settings resource.Settings) error {
	s, err := q.parseSchedule(settings.Schedule)
	if err != nil {
		return err
	}
	data, _ := json.Marshal(settings) // plain data
	undo := func() {}
	err = q.Update(ctx, func(tx *sql.Tx) error {
		before := q.swapSchedule(server, s)
		undo = func() { q.swapSchedule(server, before) }
		q.pending = append(q.pending, Event{Kind: "settings"})
		_, err := tx.Exec("INSERT OR REPLACE INTO settings VALUES ('server', ?)", string(data))
		return err
	})
	if err != nil {
		undo()
	}
	return err
}

// SetSchedule gives a library's, which the queue does not store. Set each before Run, and outside any transaction.
func (q *Queue) SetSchedule(library string, given resource.Schedule) error {
	s, err := q.parseSchedule(given)
	if err != nil || q.swapSchedule(library, s).Schedule == given {
		return err
	}
	return q.reschedule(context.Background())
}

func (q *Queue) swapSchedule(library string, s schedule) (before schedule) {
	q.mu.Lock()
	defer q.mu.Unlock()
	before, q.schedules[library] = q.schedules[library], s
	return before
}

// reschedule has the jobs follow the schedules. What each waits for may have changed, so subscribers are told to look again.
func (q *Queue) reschedule(ctx context.Context) error {
	q.behind.Store(false)
	err := q.Update(ctx, func(*sql.Tx) error {
		q.pending = append(q.pending, Event{Kind: "settings"})
		return nil
	})
	if err != nil {
		q.behind.Store(true)
	}
	return err
}

// keepHours reads the clock at each minute. A timer for the next change would miss a laptop's sleep, and a clock that is set.
func (q *Queue) keepHours(ctx context.Context) {
	for {
		now, due := q.Now(), q.behind.Load()
		q.mu.Lock()
		for library, s := range q.schedules {
			if s.closed == s.week.Holds(now) {
				s.closed, due = !s.closed, true
				q.schedules[library] = s
			}
		}
		q.mu.Unlock()
		if due {
			_ = q.logged("cannot keep the schedules", q.reschedule(ctx)) // it is tried again in a minute
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(now.Truncate(time.Minute).Add(time.Minute).Sub(now)):
		}
	}
}
