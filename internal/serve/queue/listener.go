package queue

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// driver is River's for SQLite, whose listener asks for news twenty times a second. That would cost a running job 1% of a CPU,
// and all news comes from this process, so here it asks only after a commit.
type driver struct {
	*riversqlite.Driver
	reader    *sql.DB
	committed <-chan struct{}
}

func (d driver) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return listener{riversqlite.New(d.reader).GetListener(params), d.committed}
}

type listener struct {
	riverdriver.Listener
	committed <-chan struct{}
}

func (l listener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	for {
		brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		news, err := l.Listener.WaitForNotification(brief)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			return news, err
		}
		select {
		case <-l.committed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
