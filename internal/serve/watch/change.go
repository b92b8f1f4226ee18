package watch

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"

	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// MostLibraries is the number that a server can have. Each takes an inotify instance, of which Linux gives a user 128.
const MostLibraries = 100

// Create adds a library, and makes its destination.
func (ls *Libraries) Create(ctx context.Context, asked resource.LibrarySettings) (resource.Library, error) {
	ls.changing.Lock()
	defer ls.changing.Unlock()
	if len(ls.snapshot()) >= MostLibraries {
		return resource.Library{}, diag.Errorf(diag.LimitExceeded, "a server has at most %d libraries; delete one, or watch a folder that holds several", MostLibraries)
	}
	l, err := ls.admit(ctx, stored{id: strings.ToLower(rand.Text()[:12]), created: time.Now().UnixMilli(), LibrarySettings: asked}, nil)
	if err == nil {
		err = l.findPlaces(true, true)
	}
	if err == nil {
		err = ls.DB.Update(ctx, func(tx *sql.Tx) error {
			return tx.QueryRow("INSERT INTO libraries (id, created, settings, places) VALUES (?, ?, ?, ?) RETURNING seq",
				l.id, l.created, asJSON(l.LibrarySettings), asJSON(l.places)).Scan(&l.seq)
		})
	}
	if err != nil {
		return resource.Library{}, err
	}
	return ls.install(ctx, l, nil)
}

func asJSON(value any) string {
	data, _ := json.Marshal(value) // plain data, and a recipe that has been parsed
	return string(data)
}

// Update gives a library other settings. Its jobs stay, and run by those, unless its folder is another.
func (ls *Libraries) Update(ctx context.Context, id string, asked resource.LibrarySettings) (resource.Library, error) {
	return ls.change(ctx, id, &asked)
}

// change puts a library in the place of another. With no settings, it is the same one with its places forgotten.
func (ls *Libraries) change(ctx context.Context, id string, asked *resource.LibrarySettings) (resource.Library, error) {
	ls.changing.Lock()
	defer ls.changing.Unlock()
	old, err := ls.find(id)
	if err != nil {
		return resource.Library{}, err
	}
	s, forced := old.stored, asked == nil
	if !forced {
		if s.LibrarySettings = *asked; sameJSON(asked.Recipe, old.Recipe.Redacted()) {
			s.Recipe = old.Recipe // with the secrets that Get has left out
		}
	}
	l, err := ls.admit(ctx, s, map[bool]*library{false: old}[forced])
	if err != nil {
		return resource.Library{}, err
	}
	moved := l.Source != old.Source
	if l.inherit(old); forced {
		l.places.Epoch++
	}
	if err := l.findPlaces(forced || moved, forced || l.Output != old.Output); err != nil {
		return resource.Library{}, err
	}
	ctx = context.WithoutCancel(ctx)
	err = ls.DB.Update(ctx, func(tx *sql.Tx) error {
		_, err := tx.Exec("UPDATE libraries SET settings = ?, places = ? WHERE seq = ?", asJSON(l.LibrarySettings), asJSON(l.places), l.seq)
		if err == nil && moved {
			_, err = tx.Exec("UPDATE library_files SET state = 'waiting' WHERE library = ? AND state = 'queued'", l.seq)
		}
		return err
	})
	if err != nil {
		return resource.Library{}, err
	}
	if old.stop(); moved {
		err = ls.cancelJobs(ctx, id)
	} else if l.Priority != old.Priority {
		err = ls.eachJob(ctx, id, slices.All, func(ctx context.Context, job string) (resource.Job, error) {
			return ls.Queue.Move(ctx, job, l.Priority, "")
		})
	}
	described, failure := ls.install(ctx, l, old)
	return described, cmp.Or(err, failure)
}

func (ls *Libraries) install(ctx context.Context, l, old *library) (resource.Library, error) {
	err := l.applySchedule()
	ls.mu.Lock()
	if at := slices.Index(ls.all, old); at >= 0 {
		ls.all[at] = l
	} else {
		ls.all = append(ls.all, l)
	}
	if ls.running != nil {
		l.start(ls.running, old)
	}
	ls.mu.Unlock()
	l.announce()
	described, failure := l.describe(ctx)
	return described, cmp.Or(err, failure)
}

// cancelJobs takes the last in turn first, so that none starts meanwhile.
func (ls *Libraries) cancelJobs(ctx context.Context, id string) error {
	return ls.eachJob(ctx, id, slices.Backward, ls.Queue.Cancel)
}

// eachJob acts on those of a library that have not ended.
func (ls *Libraries) eachJob(ctx context.Context, id string, order func([]resource.Job) iter.Seq2[int, resource.Job],
	act func(context.Context, string) (resource.Job, error),
) error {
	filter := queue.Filter{Library: id, States: []resource.State{resource.Queued, resource.Running}, Limit: queue.MostListed}
	var all []resource.Job
	for more := true; more; more = filter.Cursor != "" {
		page, next, err := ls.Queue.List(ctx, filter)
		if err != nil {
			return err
		}
		all, filter.Cursor = append(all, page...), next
	}
	for _, job := range order(all) {
		if _, err := act(ctx, job.ID); err != nil && !slices.Contains([]diag.Code{diag.Conflict, diag.NotFound}, diag.Of(err).Code) { // it has ended since
			return err
		}
	}
	return nil
}

// Delete cancels a library's jobs, and forgets it. Its files, its outputs and its jobs in the history stay.
func (ls *Libraries) Delete(ctx context.Context, id string) error {
	ls.changing.Lock()
	defer ls.changing.Unlock()
	l, err := ls.find(id)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	l.stop()
	if err = ls.cancelJobs(ctx, id); err == nil {
		err = ls.DB.Update(ctx, func(tx *sql.Tx) error {
			_, err := tx.Exec("DELETE FROM libraries WHERE seq = ?", l.seq)
			return err
		})
	}
	if err != nil {
		again := ls.newLibrary(l.stored)
		again.inherit(l)
		_, _ = ls.install(ctx, again, l) // the first failure says more
		return err
	}
	ls.mu.Lock()
	ls.all = slices.DeleteFunc(ls.all, func(other *library) bool { return other == l })
	ls.mu.Unlock()
	l.announce()
	return cmp.Or(ls.Queue.SetSchedule(id, resource.Schedule{}), ls.purge(ctx))
}

// purge removes the rows of deleted libraries.
func (ls *Libraries) purge(ctx context.Context) error {
	const deleted = "SELECT library FROM library_totals WHERE library NOT IN (SELECT seq FROM libraries)"
	err := inBatches(ctx, ls.DB, "DELETE FROM library_files WHERE id IN (SELECT id FROM library_files WHERE library IN ("+deleted+") LIMIT ?)")
	if err == nil {
		err = inBatches(ctx, ls.DB, "DELETE FROM library_totals WHERE library IN ("+deleted+" LIMIT ?)")
	}
	return err
}
