package watch

import (
	"context"
	"database/sql"
	"path/filepath"
	"slices"

	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// Spec is the job of one file of a library, by the rules that the library has now.
func (ls *Libraries) Spec(ctx context.Context, task queue.Task) (job.Spec, error) {
	l, err := ls.find(task.Library)
	if err != nil {
		return job.Spec{}, diag.Errorf(diag.NotFound, "its library has been deleted; send a job for the file itself")
	}
	name, inside := below(l.root, task.Source)
	if !inside {
		return job.Spec{}, diag.Errorf(diag.NotFound, "its library now watches %s; send a job for the file itself", l.Source)
	}
	rules := l.currentRules()
	if _, err = l.available(ctx); err == nil && rules == nil {
		err = diag.Errorf(diag.FolderUnavailable, "its library's rules have not been read")
	}
	if err != nil {
		if ctx.Err() == nil {
			l.setProblem(err) // which holds this job back too
			l.ask(func(r *requests) { r.scan = true })
		}
		return job.Spec{}, err
	}
	if err := l.checkStillSettled(ctx, task, name); err != nil {
		return job.Spec{}, err
	}
	spec, err := l.Bounds.Spec(rules.request, job.Transcode)
	return l.selecting(spec, name), err
}

// checkStillSettled refuses a file that has been written to while its job waited. One that has published may have replaced it itself.
func (l *library) checkStillSettled(ctx context.Context, task queue.Task, name string) error {
	f, err := l.row(ctx, name)
	if err != nil || f.state != resource.FileQueued || f.job != task.ID {
		return err
	}
	journal, err := encode.OpenJournal(task.Journal, nil)
	if err != nil || journal.Publishes() {
		return err
	}
	return l.unsettled(f)
}

// selecting is a library's job for some of its files. The rows take the place of the engine's own memory of refusals.
func (l *library) selecting(spec job.Spec, names ...string) job.Spec {
	spec.Only, spec.WorkDir, spec.RetryRefused = &job.Selection{Names: names}, l.WorkDir, true
	l.locked(func() {
		for _, links := range l.links {
			spec.Only.Links = append(spec.Only.Links, links...)
		}
	})
	return spec
}

// collect brings the rows up to date with their jobs.
func (w *worker) collect(ctx context.Context, asked requests) error {
	if !asked.collect && len(asked.queued) == 0 {
		return nil
	}
	queued, err := w.read(ctx, "state = 'queued'")
	for _, id := range asked.queued {
		if err == nil && !slices.ContainsFunc(queued, func(f file) bool { return f.job == id }) {
			var f file
			if f, err = w.adopt(ctx, id); f.state == resource.FileQueued {
				queued = append(queued, f)
			}
		}
	}
	if err != nil {
		return err
	}
	for _, f := range queued {
		switch ended, err := w.Queue.Get(ctx, f.job); {
		case err != nil && diag.Of(err).Code != diag.NotFound:
			return err
		case err != nil || ended.State.Ended():
			if err := w.record(ctx, f, ended); err != nil {
				return err
			}
		}
	}
	return nil
}

// adopt marks the file of a job that was retried from the history as queued, and gives its row if it has done that.
func (w *worker) adopt(ctx context.Context, id string) (file, error) {
	r, _ := w.Queue.Request(ctx, id) // one that has been deleted has no source
	name, inside := below(w.root, r.Source)
	if !inside {
		return file{}, nil
	}
	f, err := w.row(ctx, name)
	if err != nil || f.state != resource.FileFailed && f.state != resource.FileCancelled {
		return file{}, err
	}
	if again, _ := w.Queue.Get(ctx, id); again.State != resource.Succeeded && again.State.Ended() { // the news was old
		return file{}, nil
	}
	f.state, f.reason, f.due, f.job = resource.FileQueued, diag.Notice{}, 0, id
	return f, w.update(ctx, w.DB.Update, func(tx *sql.Tx) error { return w.write(tx, f) })
}

// record stores the end of a file's job, which is zero if it has been deleted.
func (w *worker) record(ctx context.Context, f file, ended resource.Job) error {
	var o outcome
	if ended.Error != nil {
		o.failure = *ended.Error
	}
	replaced := false
	for _, r := range ended.Results {
		o.add(r)
		replaced = replaced || r.Replaced
	}
	var away error
	if ended.State == resource.Failed {
		_, away = w.available(ctx)
	}
	if ended.ID == "" || away != nil || o.failure == busy { // nothing has been learned of the file
		f.state = resource.FileWaiting
	} else {
		f = w.conclude(f, o)
	}
	rows, moved := []file{f}, replaced && w.output != ""
	if replaced {
		// The replacement is known as the library's own from the start, and so is never taken for a new file.
		made := f
		made.name, made.size, made.modified = filepath.Base(resource.UnescapePath(o.output)), o.bytes, unseen
		if rows[0].state = forgotten; !moved {
			rows = append(rows, made)
		}
	}
	w.revisit(f, replaced || ended.State == resource.Failed)
	return w.update(ctx, w.DB.Update, func(tx *sql.Tx) (err error) {
		if err = w.write(tx, rows...); err == nil && moved {
			_, err = tx.Exec(`UPDATE library_totals SET files = files + 1, source_bytes = source_bytes + ?, bytes = bytes + ?
				WHERE library = ? AND state = 'moved'`, f.sourceBytes, f.bytes, w.seq)
		}
		return err
	})
}
