package queue

import (
	"context"
	"sync"

	"headroom/internal/serve/resource"
)

// Event is a change that a subscriber hears of.
type Event struct {
	// Kind is job, with the Job as a list shows it; progress; deleted; settings; or any that is given to Announce.
	Kind     string
	ID       string
	Job      *resource.Job
	Progress *resource.Progress
}

// backlog holds the events of two whole batches.
const backlog = 2048

type hub struct {
	mu          sync.Mutex
	subscribers map[chan Event]bool
}

// Subscribe gives the events from now on. The channel is closed when the context ends, or when its reader falls far behind.
func (q *Queue) Subscribe(ctx context.Context) <-chan Event {
	h, events := &q.hub, make(chan Event, backlog)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.subscribers == nil {
		h.subscribers = map[chan Event]bool{}
	}
	h.subscribers[events] = true
	context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.drop(events)
	})
	return events
}

// Announce tells the subscribers, and waits for none.
func (q *Queue) Announce(event Event) {
	h := &q.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	for events := range h.subscribers {
		select {
		case events <- event:
		default:
			h.drop(events)
		}
	}
}

func (h *hub) drop(events chan Event) {
	if h.subscribers[events] {
		delete(h.subscribers, events)
		close(events)
	}
}
