package watch

import (
	"context"
	"errors"
	"time"

	folders "headroom/internal/encode/library"
	"headroom/internal/serve/resource"
)

// scan is a walk of the whole library.
type scan struct {
	resource.Scan
	started time.Time
	// cpu and took are those of listing, which is all that a scan of an unchanged library needs.
	cpu, took time.Duration
}

// By default the scans of all libraries take one part in cpuShare of a CPU, and each keeps its disk busy for one in diskShare of the time.
const (
	cpuShare      = 3000
	diskShare     = 50
	leastInterval = time.Minute
	mostInterval  = 6 * time.Hour
)

func (l *library) interval(last *scan) time.Duration {
	if l.ScanSeconds > 0 {
		return time.Duration(l.ScanSeconds) * time.Second
	}
	return min(mostInterval, max(leastInterval, last.cpu*cpuShare*time.Duration(len(l.snapshot())), last.took*diskShare))
}

// followFolders lists some of the folders that events, timers and scans have named. asked says that the user wants a scan.
func (w *worker) followFolders(ctx context.Context, asked bool) error {
	if asked && w.scan != nil { // it follows this one, which would never end if each request started it anew
		asked = false
		w.ask(func(r *requests) { r.scan = true })
	}
	var heard news
	if w.tree != nil {
		if heard = w.tree.events.take(); heard.lost || asked && w.tree.events.failure != nil {
			w.dropTree()
		}
	}
	if w.tree == nil {
		if err := w.makeTree(ctx); err != nil {
			return err
		}
	}
	t, now := w.tree, time.Now()
	for name := range heard.moved {
		if f := t.find(name, false); f != nil {
			t.unwatch(f)
		}
	}
	for name := range heard.changed {
		t.revisit(t.find(name, false), now)
	}
	if asked || w.scan == nil && !w.nextScan.After(now) {
		w.scan, t.walk, t.Folder = &scan{started: now}, []*folder{t.top}, folders.At(w.root, w.output)
	}
	for _, f := range t.due(now) {
		if err := w.look(ctx, f, false); err != nil {
			return err
		} else if time.Since(now) > slice {
			break
		}
	}
	if err := w.flush(ctx); err != nil {
		return err
	}
	for now = time.Now(); len(t.walk) > 0 && time.Since(now) < slice; {
		f := t.walk[len(t.walk)-1]
		t.walk = t.walk[:len(t.walk)-1]
		if err := w.look(ctx, f, true); err != nil {
			return err
		}
	}
	if err := w.flush(ctx); err != nil || w.scan == nil || len(t.walk) > 0 {
		return err
	}
	return w.endScan()
}

// makeTree starts from the folders that have rows, so that those which have gone are missed.
func (w *worker) makeTree(ctx context.Context) error {
	t := &tree{root: w.root, top: new(folder), timed: map[*folder]time.Time{}, unreadable: map[string]error{}}
	rows, err := w.DB.Reader.QueryContext(ctx, "SELECT DISTINCT dir FROM library_files WHERE library = ?", w.seq)
	if err != nil {
		return err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var dir string
		err = rows.Scan(&dir)
		t.find(dir, true)
	}
	if err := errors.Join(err, rows.Err()); err != nil {
		return err
	}
	t.events = listen(w.root, resource.UnescapePath(w.RecipeFile), w.poke)
	w.tree, w.nextScan = t, time.Time{}
	return nil
}

func (w *worker) endScan() error {
	s := w.scan
	s.Ended = time.Now()
	s.Seconds = s.Ended.Sub(s.started).Seconds()
	w.scan, w.scanned, w.nextScan = nil, true, s.Ended.Add(w.interval(s))
	w.setProblem(nil)
	w.locked(func() { w.status.LastScan, w.status.NextScan, w.ready, w.trustsEmpty = &s.Scan, nil, true, false })
	return w.applySchedule()
}
