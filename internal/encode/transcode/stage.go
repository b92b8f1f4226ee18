package transcode

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"headroom/internal/encode/team"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
	"headroom/internal/video/recipe"
)

// Stage is one job on storage that several machines share. Each of its methods is a part of what Run does,
// and may be run again, or twice at once.
type Stage struct {
	// Request has one source and one output. Its WorkDir is a directory or an S3 prefix that is this job's alone.
	Request
	// Scratch is a directory on this machine.
	Scratch string
}

// Plan stores the plan, for so many machines of so many CPUs, unless one that holds is there.
// The result is skipped if the output is finished.
func (s Stage) Plan(ctx context.Context, machines, cpus int, progress *Progress) (Result, error) {
	return s.run(ctx, progress, func(j *job) error {
		if j.run.triage(ctx); !j.pending() {
			return j.Err
		}
		j.run.fleet = &fleet{max(1, machines), max(1, cpus)}
		return j.plan(ctx)
	})
}

// Encode does one of so many shares of the chunks, then any that are still missing. It returns once all are stored.
func (s Stage) Encode(ctx context.Context, share, shares int, progress *Progress) (Result, error) {
	return s.run(ctx, progress, func(j *job) error {
		j.team = team.Join(j.run.shared, share, shares)
		return j.take(ctx, j.identify, j.plan, j.encode)
	})
}

// Join joins, checks and publishes. It encodes again any chunk that is missing or damaged.
func (s Stage) Join(ctx context.Context, progress *Progress) (Result, error) {
	return s.run(ctx, progress, func(j *job) error {
		if j.run.triage(ctx); j.Err != nil {
			return j.Err
		}
		// If a join has finished it that did not live to say so, the steps end with the plan.
		return j.take(ctx, j.steps()...)
	})
}

// Clean removes what the job has stored, apart from its output.
func (s Stage) Clean(ctx context.Context) error {
	r := s.newRun(new(Progress))
	defer r.disconnect()
	if err := r.connectShared(); err != nil {
		return refuse(err)
	}
	s.removeDrafts()
	return r.shared.Clear(ctx)
}

// draftPrefix starts the name of each draft of the output. Two joins at once must not write one file.
func (r *Request) draftPrefix() string { return files.Hidden(r.WorkDir) + "-" }

func (s Stage) removeDrafts() {
	if s.Output != "" && !bucket.IsURL(s.Output) {
		files.RemoveDrafts(filepath.Dir(s.Output), s.draftPrefix())
	}
}

func (s Stage) newRun(progress *Progress) *run {
	r := newRun(s.Request, progress)
	r.scratch, r.Bucket.Patient = s.Scratch, true
	if r.scratch == "" {
		r.scratch = os.TempDir()
	}
	return r
}

func (r *run) connectShared() error {
	if r.WorkDir == "" {
		return errors.New("a stage needs a work directory that all machines share")
	}
	if err := r.connect(); err != nil {
		return err
	}
	source := "" // cleaning needs none
	if len(r.Sources) > 0 {
		source = r.Sources[0]
	}
	r.shared = store.OpenShared(r.files, r.WorkDir, source)
	return nil
}

func (s Stage) run(ctx context.Context, progress *Progress, do func(*job) error) (Result, error) {
	r := s.newRun(progress)
	defer r.disconnect()
	switch {
	case len(s.Sources) != 1 || s.Output == "" || s.Replace || s.Sample || s.DryRun:
		return Result{}, refuse(errors.New("a stage takes one source and its output, and cannot replace or sample"))
	case recipe.ReadsFiles(s.Recipe.Video.Filter):
		return Result{}, refuse(errors.New("its filter reads a file, which may differ from one machine to the next; encode it on one"))
	}
	if err := r.connectShared(); err != nil {
		return Result{}, refuse(err)
	}
	if err := r.prepare(ctx); err != nil {
		return Result{}, refuse(err)
	}
	if r.directory {
		return Result{}, refuse(fmt.Errorf("%s or %s is a directory; name one video, and the file to write", s.Sources[0], s.Output))
	}
	j := r.jobs[0]
	if r.begin(); j.Err == nil {
		j.Err = do(j)
	}
	j.close()
	return j.Result, j.Err
}

// Pair is a source and its output.
type Pair struct {
	Result
	// Folder says who may enter the directories that are made for the output.
	Folder files.Model
	// AmongSources says that the output lies in a library that is being read, where nothing may be written over unseen.
	AmongSources bool
}

// Expand pairs each video among a request's files, directories and prefixes with its output. It reads no media.
func Expand(ctx context.Context, request Request) (pairs []Pair, _ error) {
	r := newRun(request, new(Progress))
	defer r.disconnect()
	if err := r.connect(); err != nil {
		return nil, refuse(err)
	}
	if err := r.pair(ctx); err != nil {
		return nil, refuse(err)
	}
	for _, j := range r.jobs {
		if j.pending() {
			j.Err = refuse(j.checkOutsideTree())
		}
	}
	r.refuseClashes()
	for _, j := range r.jobs {
		pairs = append(pairs, Pair{j.Result, j.folder, j.Output != "" && r.tree.holds(j.Output)})
	}
	return pairs, nil
}
