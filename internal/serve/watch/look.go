package watch

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"headroom/internal/encode/intake"
	folders "headroom/internal/encode/library"
	"headroom/internal/serve/resource"
	"headroom/internal/storage/files"
)

// look lists a folder, and makes its rows true to that. In a walk it goes on to the subfolders, and otherwise only to new ones.
func (w *worker) look(ctx context.Context, f *folder, walking bool) error {
	t, started, path := w.tree, time.Now(), filepath.Join(w.root, f.name)
	if !walking {
		delete(t.timed, f)
	}
	if f.gone || ctx.Err() != nil {
		return ctx.Err()
	}
	// The watch comes first, so that nothing arrives unseen between the two.
	var found listing
	var err error
	var cpu time.Duration
	if f.listed || w.Bounds.Check(path) == nil { // which the server's own data is not
		cpu, f.listed = cpuTime(func() {
			t.events.watch(path)
			found, err = w.list(f.name)
		}), true
	}
	took := time.Since(started)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		f.digest, f.listed = 0, false
		t.revisit(t.find(parentOf(f.name), false), started.Add(gather))
		return nil
	} else if delete(t.unreadable, f.name); err != nil {
		t.unreadable[f.name], f.digest, f.listed = err, 0, false // a change of its mode is told of in its parent
		return nil                                               //nolint:nilerr // the status has it as a warning
	}
	w.setLinks(f, found.links)
	if err := w.followSubfolders(ctx, f, found.subfolders, walking); err != nil {
		return err
	}
	if walking && w.scan != nil {
		w.scan.cpu, w.scan.took = w.scan.cpu+cpu, w.scan.took+took
		if w.scan.Files += len(found.entries); mostWatched > 0 && w.scan.Files > mostWatched {
			t.events.giveUp(errors.New("it has too many files for this system"))
		}
	}
	if walking && found.digest == f.digest {
		return nil
	}
	f.digest = found.digest
	due, err := w.compare(ctx, f, found.entries)
	f.notBefore = time.Now().Add(max(min(40*took, 30*time.Second), min(w.settle/2, 5*time.Second)))
	t.revisit(f, due)
	return err
}

func (w *worker) setLinks(f *folder, links []string) {
	w.locked(func() {
		if w.links[f.name] = links; len(links) == 0 {
			delete(w.links, f.name)
		}
	})
}

// followSubfolders takes their names in order, and forgets those that have gone.
func (w *worker) followSubfolders(ctx context.Context, f *folder, names []string, walking bool) error {
	t := w.tree
	for name, child := range f.children {
		if _, there := slices.BinarySearch(names, name); there {
			continue
		}
		t.unwatch(child)
		delete(f.children, name)
		for gone := range child.all() {
			gone.gone = true
			delete(t.timed, gone)
			delete(t.unreadable, gone.name)
			w.setLinks(gone, nil)
			if _, err := w.compare(ctx, gone, nil); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Backward(names) {
		if child := t.find(name, true); walking || !child.listed {
			t.walk = append(t.walk, child)
		}
	}
	return nil
}

// compare goes through a folder's entries and its rows together, and gives the time at which one of them is due, if any is.
func (w *worker) compare(ctx context.Context, f *folder, entries []entry) (due time.Time, _ error) {
	relate(entries, w.rules.findsSubtitles)
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !e.video && e.err == nil && w.output == "" }) // no sidecar is copied
	now := time.Now()
	visit := func(old file, e *entry) error {
		next, at := w.judge(f.name, old, e, now)
		if due.IsZero() || !at.IsZero() && at.Before(due) {
			due = at
		}
		switch {
		case next == old:
			return nil
		case old.state == resource.FileQueued: // its job may be replacing it; the end of that has the folder listed again
			f.digest = 0
			return nil
		case w.scan != nil && (next.state == forgotten || next.size != old.size || next.modified != old.modified):
			w.scan.Changed++
		}
		if w.changes = append(w.changes, next); len(w.changes) < batch {
			return nil
		}
		return w.flush(ctx)
	}
	for after, more := "", true; more; {
		rows, err := w.read(ctx, "dir = ? AND name > ? ORDER BY name LIMIT ?", blob(f.name), blob(after), batch)
		if err != nil {
			return due, err
		}
		for more = len(rows) == batch; len(rows) > 0 || !more && len(entries) > 0; {
			var old file
			var e *entry
			if len(entries) > 0 && (len(rows) == 0 || entries[0].name <= rows[0].name) {
				e, entries = &entries[0], entries[1:]
			}
			if len(rows) > 0 && (e == nil || e.name == rows[0].name) {
				old, after, rows = rows[0], rows[0].name, rows[1:]
			}
			if err := visit(old, e); err != nil {
				return due, err
			}
		}
	}
	return due, nil
}

// judge gives a file's next row, and when it is due. One that is new has a zero row, and one that has gone no entry.
func (w *worker) judge(dir string, old file, e *entry, now time.Time) (next file, due time.Time) {
	if e == nil {
		old.state = forgotten
		return old, due
	}
	seen := file{dir: dir, name: e.name, sidecar: !e.video && e.err == nil, size: e.size, modified: e.modified, mark: e.mark}
	var modified time.Time
	passed := 0
	if e.err == nil {
		modified = time.Unix(0, e.modified)
		passed, due = w.rules.aged(modified, now)
	}
	seen.terms = mix(w.rules.terms, int64(w.places.Epoch), int64(passed))
	excluded := intake.Excludes(w.rules.list, w.root, folders.Entry{Name: seen.path(), Video: e.video}, e.size, modified)
	switch {
	case e.err != nil && !isSkip(e.err) && old.modified != 0: // as a link into a disk that is away
		return old, time.Time{}
	case e.err != nil || excluded != nil:
		return old.leftAlone(seen, cmp.Or(excluded, e.err)), due
	}
	next = old.after(seen, now, w.settle)
	if next.state == resource.FileWaiting && old.reason == busy && files.Busy(filepath.Join(w.root, next.path())) {
		return old.stillBusy(seen), now.Add(max(w.settle, time.Second))
	}
	if at := time.UnixMilli(next.due); next.due > 0 && (due.IsZero() || at.Before(due)) {
		due = at
	}
	return next, due
}
