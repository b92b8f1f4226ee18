package transcode

import (
	"context"
	"sync"
	"time"
)

// overview is what one machine knows of the pieces that all have stored.
type overview struct {
	job    *job
	pieces []piece

	mu      sync.Mutex
	stored  map[string]bool
	running map[string]context.CancelCauseFunc
}

func (o *overview) follow(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(o.job.team.pace(len(o.pieces))):
		}
		// An outage is for the pieces' own requests to report.
		if stored, err := o.job.run.shared.Keys(ctx); err == nil && ctx.Err() == nil {
			o.update(stored)
		}
	}
}

// update ends the work on any piece that another machine has stored first.
func (o *overview) update(stored map[string]bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.pieces {
		if !stored[p.key] || o.stored[p.key] {
			continue
		}
		o.stored[p.key] = true
		if cancel := o.running[p.key]; cancel != nil {
			cancel(errOvertaken)
		} else {
			o.job.meter.skip(p.frames)
		}
	}
}

func (o *overview) has(key string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stored[key]
}

func (o *overview) start(ctx context.Context, key string) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.running[key] = cancel
	return ctx, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.running, key)
		cancel(nil)
	}
}
