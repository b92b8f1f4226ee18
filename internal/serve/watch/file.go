package watch

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"time"

	"headroom/internal/encode/job"
	"headroom/internal/encode/refusal"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// file is a row. Its methods give its next state, and touch nothing.
type file struct {
	dir, name string
	sidecar   bool
	// modified is in nanoseconds, mark is its entry's, and terms are those of the rules that it was judged by, at its age.
	size, modified, mark, terms int64
	state                       resource.FileState
	reason                      diag.Notice
	// due is when it will have settled, or is tried again, in milliseconds.
	due   int64
	tries int
	job   string
	// output is set once it has had one made from what it now holds.
	output             string
	sourceBytes, bytes int64
}

const (
	// forgotten is the state of a row that is to be deleted.
	forgotten resource.FileState = ""
	// unseen is the time of a replacement that no listing has shown yet.
	unseen = math.MinInt64
)

var busy = diag.New(diag.SourceChanged, "it is open for writing in another program")

func (f file) path() string { return filepath.Join(f.dir, f.name) }

// listed says whether users see it. A sidecar shows only where its copy is missing or stale.
func (f file) listed() bool {
	return !f.sidecar || f.state == resource.FileFailed || f.reason.Code == diag.SidecarDiffers
}

// updated has what a listing has seen. Of a file that has been written since, nothing else is kept.
func (f file) updated(seen file) (_ file, rewritten bool) {
	if f.modified == unseen {
		f.modified, f.mark, f.terms = seen.modified, seen.mark, seen.terms
	}
	if f.state == forgotten || f.size != seen.size || f.modified != seen.modified {
		return seen, true
	}
	f.mark, f.terms = seen.mark, seen.terms
	return f, false
}

// after is the row of a file that a listing has seen, and that no rule leaves alone for that.
func (f file) after(seen file, now time.Time, settle time.Duration) file {
	next, rewritten := f.updated(seen)
	// A change of its permissions or its links does not undo the user's cancelling.
	touched := f.terms != seen.terms || f.mark != seen.mark && f.state != resource.FileCancelled
	if rewritten || touched && f.modified != unseen {
		next.state, next.reason, next.due, next.tries = resource.FileSettling, diag.Notice{}, now.Add(settle).UnixMilli(), 0
	}
	if next.state == resource.FileSettling { // the settle time may have been lowered
		next.due = min(next.due, now.Add(max(settle, time.Second)).UnixMilli())
	}
	if next.due > 0 && next.due <= now.UnixMilli() {
		next.state, next.reason, next.due = resource.FileWaiting, diag.Notice{}, 0
	}
	return next
}

// stillBusy changes nothing that it need not, so that a stalled download has the database left in peace.
func (f file) stillBusy(seen file) file {
	next, _ := f.updated(seen)
	next.state, next.reason, next.due = resource.FileSettling, busy, f.due
	return next
}

// leftAlone is the row of a file that its listing is enough to skip, or to fail.
func (f file) leftAlone(seen file, why error) file {
	next, rewritten := f.updated(seen)
	if state := next.state; !rewritten && f.terms == seen.terms && (state == resource.FileSkipped || state == resource.FileDone) {
		return next // its reason may tell its age, which is no change
	}
	next = next.ended(outcomeOf(why))
	next.due, next.tries = 0, 0
	return next
}

// outcome is what a screening or a job has made of a file. With neither a failure nor a skip, it has all its outputs.
type outcome struct {
	failure, skip diag.Notice
	output        string
	bytes         int64
}

func isSkip(err error) bool { return errors.As(err, new(job.Skip)) }

func outcomeOf(err error) outcome {
	if skip := (job.Skip{}); errors.As(err, &skip) {
		return outcome{skip: diag.Notice(skip)}
	}
	return outcome{failure: diag.Of(err)}
}

// add takes in the result of one output.
func (o *outcome) add(r resource.Result) {
	switch {
	case r.Error != nil:
		if o.failure.Code == "" {
			o.failure = *r.Error
		}
	case r.Skipped != nil && r.Skipped.Code != diag.Finished:
		o.skip = *r.Skipped
	default:
		if o.bytes += r.Bytes; o.output == "" {
			o.output = r.Output
		}
	}
}

var (
	// mishaps are the failures that say nothing of a file, and so may befall every other.
	mishaps = []diag.Code{
		diag.DiskFull, diag.OutputUnwritable, diag.FFmpegUnusable, diag.StorageUnavailable, diag.FolderUnavailable, diag.CopyFailed, diag.PublishFailed,
	}
	// passing are the others that a later try may not meet.
	passing = []diag.Code{diag.SourceChanged, diag.SourceNotFound, diag.OutputLocked, diag.NotReplaceable, diag.OutOfMemory}
	// retries are the waits before each further try.
	retries = []time.Duration{10 * time.Minute, time.Hour, 24 * time.Hour}
)

// isMishap also holds for a read that failed, as on a share whose server is gone.
func isMishap(failure diag.Notice) bool {
	return slices.Contains(mishaps, failure.Code) || failure.Code == diag.SourceUnreadable && !refusal.Lasting(failure.Err())
}

// ended is the row after an outcome. A file whose output is there stays done, whatever other rules would now make of it.
func (f file) ended(o outcome) file {
	f.due = 0
	switch had := f.output != ""; {
	case o.failure.Code == diag.Cancelled:
		f.state, f.reason = resource.FileCancelled, o.failure
	case o.failure.Code == diag.OutputExists && had:
		f.state, f.reason = resource.FileDone, o.failure
	case o.failure.Code != "":
		f.state, f.reason = resource.FileFailed, o.failure
	case o.skip.Code != "" && had:
		f.state, f.reason = resource.FileDone, o.skip
	case o.skip.Code != "":
		f.state, f.reason = resource.FileSkipped, o.skip
	default:
		if f.state, f.reason, f.output = resource.FileDone, (diag.Notice{}), o.output; o.bytes > 0 {
			f.sourceBytes, f.bytes = max(f.sourceBytes, f.size), o.bytes // it may have been replaced before
		}
	}
	return f
}

// retried has a failure that may pass tried again, a few times.
func (f file) retried(now time.Time) file {
	if f.state == resource.FileFailed && f.tries < len(retries) && (isMishap(f.reason) || slices.Contains(passing, f.reason.Code)) {
		f.due, f.tries = now.Add(retries[f.tries]).UnixMilli(), f.tries+1
	}
	return f
}
