package team

import (
	"context"
	"sync"
	"time"

	"headroom/internal/storage/store"
)

// overview is what one machine knows of the pieces that all have stored.
type overview struct {
	pieces []Piece
	skip   func(frames int)

	mu      sync.Mutex
	stored  map[string]bool
	running map[string]context.CancelCauseFunc
}

func (o *overview) follow(ctx context.Context, shared *store.Shared, pace time.Duration) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pace):
		}
		// An outage is for the pieces' own requests to report.
		if stored, err := shared.Keys(ctx); err == nil && ctx.Err() == nil {
			o.update(stored)
		}
	}
}

// update ends the work on any piece that another machine has stored first.
func (o *overview) update(stored map[string]bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.pieces {
		if !stored[p.Key] || o.stored[p.Key] {
			continue
		}
		o.stored[p.Key] = true
		if cancel := o.running[p.Key]; cancel != nil {
			cancel(errOvertaken)
		} else {
			o.skip(p.Frames)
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
