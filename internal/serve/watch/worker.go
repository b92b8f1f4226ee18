package watch

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// worker is a library's goroutine, with what only that uses.
type worker struct {
	*library
	// tree is nil while the library is not available.
	tree *tree
	// changes are the rows that have yet to be written.
	changes []file
	// scan is the one under way, if any. scanned says that one has ended since the tree was made.
	scan     *scan
	scanned  bool
	nextScan time.Time
	// rulesSeen is the stamp that a changed rules file has had since rulesSeenAt.
	rulesSeen   int64
	rulesSeenAt time.Time
	// mishaps counts the files in a row that have failed for no fault of theirs. No other is taken until resting has passed.
	mishaps    int
	lastMishap string
	resting    time.Time
	// recheck is the last wait after a step that failed, unless one has since gone all its way.
	recheck time.Duration
}

const (
	// A library that is not available is looked at after a second, and then less and less often.
	// Where each look fails only after a scan, they get further apart.
	mostRecheck, mostRescan = 10 * time.Second, 10 * time.Minute
	// slice is how long folders are listed before the jobs are seen to.
	slice = 200 * time.Millisecond
)

func (w *worker) run(ctx context.Context) {
	defer w.dropTree()
	for ctx.Err() == nil {
		next, err := w.step(ctx)
		if err != nil && ctx.Err() == nil {
			most := mostRecheck
			if w.tree != nil {
				most = mostRescan
			}
			w.dropTree()
			w.setProblem(err)
			w.recheck = min(most, max(time.Second, 2*w.recheck))
			next = time.Now().Add(w.recheck)
		}
		w.publish()
		select {
		case <-ctx.Done():
		case <-w.wake:
		case <-time.After(time.Until(next)):
		}
	}
}

// step does a little of all that is due, and says when more will be.
func (w *worker) step(ctx context.Context) (next time.Time, err error) {
	defer diag.Recover(&err)
	var asked requests
	w.locked(func() { asked, w.asked = w.asked, requests{} })
	if asked.scan || asked.retry {
		w.mishaps, w.resting = 0, time.Time{}
	}
	// A job's end is recorded first, also while the folder is away: it may have taken the last file.
	if err := w.collect(ctx, asked); err != nil {
		w.locked(func() { w.asked.collect = true })
		return next, err
	}
	if err := w.checkPlaces(ctx); err != nil {
		return next, err
	}
	rulesDue, err := w.followRules(ctx)
	if err == nil {
		err = w.followFolders(ctx, asked.scan)
	}
	if err != nil {
		return next, err
	}
	more := false
	if w.scanned && rulesDue.IsZero() {
		if more, err = w.feed(ctx); err == nil {
			w.recheck = 0
		}
	}
	if next = w.nextScan; more || len(w.tree.walk) > 0 {
		return time.Now(), err
	}
	for _, due := range []time.Time{w.tree.earliest, rulesDue, w.resting} {
		if !due.IsZero() && due.Before(next) {
			next = due
		}
	}
	return next, err
}

func (w *worker) dropTree() {
	if w.tree != nil {
		w.tree.events.close()
	}
	w.tree, w.scan, w.scanned, w.changes = nil, nil, false, nil
}

// publish brings the status up to date.
func (w *worker) publish() {
	var warnings []string
	watching := w.tree != nil && w.tree.events.failure == nil
	if w.tree != nil {
		warnings = w.tree.warnings()
	}
	if w.mishaps >= mostMishaps {
		warnings = append(warnings, fmt.Sprintf("%d files in a row have failed, so it takes one at a time, with a pause; the last: %s", w.mishaps, w.lastMishap))
	}
	var before, after resource.LibraryStatus
	w.locked(func() {
		s := &w.status
		before = *s
		s.Watching, s.Warning, s.Scanning = watching, strings.Join(warnings, "; "), w.scan != nil || w.asked.scan
		if w.tree == nil || w.scan != nil {
			s.NextScan = nil
		} else {
			s.NextScan = cmp.Or(s.NextScan, new(w.nextScan))
		}
		after = *s
	})
	if after.Warning != before.Warning && after.Warning != "" {
		w.Log.Warn("a library needs attention", "library", w.Name, "warning", after.Warning)
	}
	if after != before {
		w.announce()
	}
}
