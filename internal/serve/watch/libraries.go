// Package watch keeps the server's libraries: folders whose videos each get a job, now and as they arrive.
//
// A library has a row for each of its files, and one goroutine that changes them. That lists a folder when an event, a timer or
// a scan says so, and lets new and changed files settle. It then has the engine screen them, a few at a time, and gives a job to
// those that need an encoder, in the transaction that marks them as queued. It reads each job's end from the queue's own record,
// so a kill at any point loses nothing.
package watch

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/internal/encode"
	"headroom/internal/serve/confine"
	"headroom/internal/serve/database"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// Options are what the libraries work with.
type Options struct {
	DB     *database.DB
	Queue  *queue.Queue
	Bounds *confine.Bounds
	// Engine reads the headers and copies the sidecars, also where a cluster does the jobs.
	Engine *encode.Engine
	// CPUs, if there are any, are those that it may use for that. WorkDir is the jobs', if they have one.
	CPUs    cpuset.CPUSet
	WorkDir string
	// Cluster says that pods write the outputs, so that the server's own mounts may be read-only.
	Cluster bool
	Log     *slog.Logger
}

// Libraries are all those of a server.
type Libraries struct {
	Options
	// changing is held while one is made, changed or deleted.
	changing sync.Mutex

	// mu guards the rest. running is Run's context, once that has been called.
	mu      sync.Mutex
	all     []*library
	running context.Context
}

// New reads the libraries, and holds their jobs back until Run has looked at their folders. Call it before the queue runs.
func New(ctx context.Context, o Options) (*Libraries, error) {
	ls := &Libraries{Options: o}
	rows, err := o.DB.Reader.QueryContext(ctx, "SELECT seq, id, created, settings, places FROM libraries ORDER BY seq")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var s stored
		var settings, places []byte
		if err := rows.Scan(&s.seq, &s.id, &s.created, &settings, &places); err != nil {
			return nil, err
		} else if err := json.Unmarshal(settings, &s.LibrarySettings); err != nil {
			return nil, err
		}
		l := ls.newLibrary(s)
		if err := json.Unmarshal(places, &l.places); err != nil {
			return nil, err
		}
		if err := l.applySchedule(); err != nil {
			return nil, err
		}
		ls.all = append(ls.all, l)
	}
	return ls, rows.Err()
}

// patience is how long a library is waited for once it is told to stop. On a share whose server is gone it never would.
const patience = 5 * time.Second

// Run watches the folders until the context ends.
func (ls *Libraries) Run(ctx context.Context) error {
	events := ls.Queue.Subscribe(ctx)
	ls.mu.Lock()
	ls.running = ctx
	for _, l := range ls.all {
		l.start(ctx, nil)
	}
	ls.mu.Unlock()
	if err := ls.purge(ctx); err != nil && ctx.Err() == nil {
		ls.Log.Warn("cannot remove the records of a deleted library", "error", err)
	}
	for ctx.Err() == nil {
		for event := range events {
			ls.hear(event)
		}
		events = ls.Queue.Subscribe(ctx)
		ls.hear(queue.Event{Kind: "settings"}) // some were missed
	}
	deadline := time.Now().Add(patience)
	for _, l := range ls.snapshot() {
		l.await(deadline)
	}
	return nil
}

func (ls *Libraries) hear(event queue.Event) {
	for _, l := range ls.snapshot() {
		switch job := event.Job; {
		case event.Kind == "settings":
			l.ask(func(r *requests) { r.collect = true })
		case job == nil || job.Library != l.id:
		case job.State.Ended():
			l.ask(func(r *requests) { r.collect = true })
		case job.State == resource.Queued && job.Waiting != resource.WaitsRetry:
			l.ask(func(r *requests) { r.queued = append(r.queued, job.ID) })
		}
	}
}

func (ls *Libraries) snapshot() []*library {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return slices.Clone(ls.all)
}

func (ls *Libraries) find(id string) (*library, error) {
	for _, l := range ls.snapshot() {
		if l.id == id {
			return l, nil
		}
	}
	return nil, diag.Errorf(diag.NotFound, "there is no library %q; list them for their IDs", id)
}

// List gives all, the oldest first.
func (ls *Libraries) List(ctx context.Context) ([]resource.Library, error) {
	all := []resource.Library{}
	for _, l := range ls.snapshot() {
		described, err := l.describe(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, described)
	}
	return all, nil
}

// Get gives one.
func (ls *Libraries) Get(ctx context.Context, id string) (resource.Library, error) {
	l, err := ls.find(id)
	if err != nil {
		return resource.Library{}, err
	}
	return l.describe(ctx)
}

// Scan asks for a scan, and does not wait for it. With force, the folder and the destination are taken as they are now,
// though empty or on another disk, and every file is judged again.
func (ls *Libraries) Scan(ctx context.Context, id string, force bool) (resource.Library, error) {
	if force {
		return ls.change(ctx, id, nil)
	}
	l, err := ls.find(id)
	if err != nil {
		return resource.Library{}, err
	}
	l.ask(func(r *requests) { r.scan, l.status.Scanning = true, true })
	return l.describe(ctx)
}
