package watch

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"sync"
	"time"

	"headroom/internal/serve/hours"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
)

// stored is what the database has of a library, but for its places.
type stored struct {
	seq, created int64
	id           string
	resource.LibrarySettings
}

// library is one with certain settings. When they change, another takes its place.
type library struct {
	*Libraries
	stored
	// root and output have the exact bytes of their names. output is empty where each file stays in its place.
	root, output string
	settle       time.Duration
	week         hours.Week
	wake, done   chan struct{}

	// scheduling is held while the queue is told whether its jobs may run.
	scheduling sync.Mutex

	// mu guards the rest.
	mu      sync.Mutex
	cancel  context.CancelFunc
	stopped bool
	asked   requests
	rules   *rules
	places  places
	// trustsEmpty says that the user has vouched for the folder, until it has been scanned.
	trustsEmpty bool
	// links has the paths of the symbolic links in each folder. ready says that all are known.
	links  map[string][]string
	ready  bool
	status resource.LibraryStatus
}

// requests are what a library's goroutine has yet to hear of.
type requests struct {
	// collect says that a job may have ended, and retry that the user has asked for one.
	scan, collect, retry bool
	// queued are jobs that may have been retried from the history.
	queued []string
}

func (ls *Libraries) newLibrary(s stored) *library {
	l := &library{
		Libraries: ls, stored: s, root: resource.UnescapePath(s.Source), output: resource.UnescapePath(s.Output),
		settle: time.Duration(*s.SettleSeconds * float64(time.Second)), wake: make(chan struct{}, 1), done: make(chan struct{}),
		asked: requests{collect: true}, links: map[string][]string{}, status: resource.LibraryStatus{Scanning: true},
	}
	if l.week, _ = hours.Parse(s.Hours); s.Replace && (l.output == l.root || l.output != "" && files.Same(l.root, l.output)) { // it has been checked
		l.output = ""
	}
	return l
}

// inherit takes over what another has learned, so that a change of name interrupts no job.
// One of what it makes does, until the next scan has ended: the job may be about to replace a file that is now to be spared.
func (l *library) inherit(old *library) {
	old.mu.Lock()
	defer old.mu.Unlock()
	if l.places = old.places; l.root == old.root && l.Replace == old.Replace {
		l.links, l.trustsEmpty = maps.Clone(old.links), old.trustsEmpty
		l.ready = old.ready && l.makesSameAs(old.LibrarySettings)
		l.status.LastScan, l.status.Watching, l.status.Problem = old.status.LastScan, old.status.Watching, old.status.Problem
	}
}

// start runs the library once the one before it, if any, has stopped.
func (l *library) start(ctx context.Context, old *library) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx, l.cancel = context.WithCancel(ctx); l.stopped {
		l.cancel()
	}
	go func() {
		defer close(l.done)
		if old != nil {
			old.await(time.Now().Add(patience))
		}
		(&worker{library: l}).run(ctx)
	}()
}

// stop does not wait. A library that has been stopped begins no further transaction.
func (l *library) stop() {
	l.scheduling.Lock()
	defer l.scheduling.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped = true; l.cancel != nil {
		l.cancel()
	}
}

func (l *library) await(deadline time.Time) {
	select {
	case <-l.done:
	case <-time.After(time.Until(deadline)):
	}
}

// ask changes the requests under the lock, and wakes the goroutine.
func (l *library) ask(change func(*requests)) {
	l.locked(func() { change(&l.asked) })
	l.poke()
}

func (l *library) poke() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *library) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

func (l *library) announce() { l.Queue.Announce(queue.Event{Kind: "library", ID: l.id}) }

// applySchedule holds the library's jobs back while it is paused, unavailable, or not yet scanned.
func (l *library) applySchedule() error {
	l.scheduling.Lock()
	defer l.scheduling.Unlock()
	schedule, stopped := l.Schedule, false
	l.locked(func() { schedule.Paused, stopped = l.Paused || !l.ready || l.status.Problem != nil, l.stopped })
	if stopped {
		return nil
	}
	return l.Queue.SetSchedule(l.id, schedule)
}

// setProblem says why the library is not available, or with nil that it is.
func (l *library) setProblem(err error) {
	var was, is *diag.Notice
	if err != nil {
		is = new(diag.Of(err))
	}
	l.locked(func() {
		if was, l.status.Problem = l.status.Problem, is; is != nil {
			l.ready = false
		}
	})
	switch {
	case was == is || was != nil && is != nil && *was == *is:
		return
	case is != nil:
		l.Log.Warn("a library is not available", "library", l.Name, "error", err)
	default:
		l.Log.Info("a library is available again", "library", l.Name)
	}
	_ = l.applySchedule() // the queue has the schedule even where it could not write
	l.announce()
}

func (l *library) describe(ctx context.Context) (resource.Library, error) {
	d := resource.Library{ID: l.id, LibrarySettings: l.LibrarySettings, Created: time.UnixMilli(l.created)}
	l.locked(func() { d.Status = l.status })
	s, n := &d.Status, &d.Status.Files
	d.Recipe, s.Available = d.Recipe.Redacted(), s.Problem == nil
	err := l.DB.Reader.QueryRowContext(ctx, `SELECT sum(files), sum(files * (state = 'settling')), sum(files * (state = 'waiting')),
		sum(files * (state = 'queued')), sum(files * (state IN ('done', 'moved'))), sum(files * (state = 'skipped')),
		sum(files * (state = 'failed')), sum(files * (state = 'cancelled')), sum(source_bytes), sum(bytes)
		FROM library_totals WHERE library = ? GROUP BY library`, l.seq,
	).Scan(&n.Total, &n.Settling, &n.Waiting, &n.Queued, &n.Done, &n.Skipped, &n.Failed, &n.Cancelled, &s.SourceBytes, &s.Bytes)
	if errors.Is(err, sql.ErrNoRows) { // it has just been deleted
		err = nil
	}
	return d, err
}
