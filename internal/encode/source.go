package encode

import (
	"context"
	"errors"
	"slices"
	"sync"

	"headroom/internal/encode/chunks"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/intake"
	"headroom/internal/encode/job"
	"headroom/internal/encode/planner"
	"headroom/internal/encode/preview"
	"headroom/internal/encode/progress"
	"headroom/internal/encode/publish"
	"headroom/internal/encode/workdir"
	"headroom/internal/machine/placement"
	"headroom/internal/machine/pool"
	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// source is one item on its way through the stages. They never see it: they are given values, and their answers go into result.
type source struct {
	intake.Item
	session  *session
	capacity planner.Capacity
	meter    *progress.Meter
	// shape and queue are its workers, once it is planned. queued lets the job plan its next source.
	shape  placement.Shape
	queue  *pool.Queue
	queued func()
	// several says that the source has other outputs, and follows that one starts just before it.
	// seat is its place in their shared decode.
	several, follows bool
	seat             *chunks.Seat
	// claims are the job's, on the names of previews, and previews are the kinds that this output is to get.
	claims   publish.Claims
	previews []preview.Kind

	// mark is that of the draft which the journal was told of, by this attempt or by an earlier one.
	mark   string
	result Result
	// noting guards the result's notes, which tasks add to.
	noting sync.Mutex
}

func (s *source) tell(event Event) {
	if event.Source = s.result.Source; s.several {
		event.Output = s.Output
	}
	s.session.events.tell(event)
}

func (s *source) enter(stage Stage) {
	s.tell(Event{Kind: Entered, Stage: stage})
}

// notify leaves out what it has said before, as a second plan would. Each retry counts, though.
func (s *source) notify(note diag.Notice) {
	s.noting.Lock()
	defer s.noting.Unlock()
	if note.Code == diag.Retried || !slices.Contains(s.result.Notes, note) {
		s.result.Notes = append(s.result.Notes, note)
		s.tell(Event{Kind: Noted, Note: note})
	}
}

func (s *source) note(notes ...diag.Notice) {
	for _, note := range notes {
		s.notify(note)
	}
}

// inWorkDir does some work in a locked work directory, once it is sure that the output can be put in place.
// It then removes that, unless the work has failed and a second run can use what it holds.
func (s *source) inWorkDir(paths workdir.Paths, work func(*workdir.Dir) error) error {
	dir, err := s.open(paths)
	if err != nil {
		return err
	}
	if s.Site.Cluster {
		dir.Shared = store.OpenShared(s.Site.Storage, s.Site.WorkDir, s.Source.Name)
	}
	if paths.Output != "" {
		err = job.Refuse(diag.OutputUnwritable, s.Try(dir.DraftDir()))
	}
	if err == nil {
		err = contain(func() error { return work(dir) })
	}
	keep := !s.Site.Cluster && keeps(err, dir.HoldsWork() && !recipe.ReadsFiles(s.Site.Recipe.Video.Filter))
	switch s.release(dir, keep); {
	case !keep || errors.As(err, new(job.Refusal)):
	case s.session.journal == nil:
		s.notify(diag.New(diag.FilesLeft, "the finished chunks stay in %s; a rerun goes on from there, or remove them", dir.Root()))
	case !errors.Is(err, context.Canceled): // a server goes on by itself, or removes them
		s.notify(diag.New(diag.FilesLeft, "the finished chunks stay in %s; a retry goes on from there, and deleting the job removes them", dir.Root()))
	}
	return err
}

func (s *source) inSampleDir(work func(*workdir.Dir) error) error {
	dir, err := workdir.Temporary(s.Site.WorkDir)
	if err != nil {
		return job.Refuse(diag.OutputUnwritable, err)
	}
	defer s.release(dir, false)
	return work(dir)
}

func (s *source) open(paths workdir.Paths) (*workdir.Dir, error) {
	if err := s.session.journal.write(entry{Opening: &opening{[]byte(paths.Dir), []byte(paths.Draft), []byte(paths.Output)}}); err != nil {
		return nil, err
	}
	dir, err := workdir.Open(paths, s.Folder)
	return dir, job.Refuse(diag.OutputUnwritable, err)
}

// contain makes a panic in some work its error.
func contain(work func() error) (err error) {
	defer diag.Recover(&err)
	return work()
}

// keeps reports whether a work directory outlasts a run that ended so. One that a newer release has written is never removed.
func keeps(err error, reusable bool) bool {
	return err != nil && !errors.As(err, new(job.Skip)) && (reusable || errors.Is(err, plan.ErrNewer))
}

func (s *source) release(dir *workdir.Dir, keep bool) {
	if err := dir.Release(keep); err != nil {
		s.notify(diag.New(diag.FilesLeft, "could not remove the work directory: %v", err))
	}
}

// end tells of the result, however far the source has got.
func (s *source) end(err error) {
	s.seat.Leave()
	// The headers and the plans of a whole library would add up.
	s.result.Output, s.Header, s.capacity.Siblings, s.seat = s.Output, ffmpeg.Summary{}, nil, nil
	if s.mark != "" && errors.As(err, new(job.Skip)) { // it is finished because this job has made it
		err = nil
	}
	s.result.End(err)
	s.meter.End()
	s.tell(Event{Kind: Ended, Result: new(s.result)})
}
