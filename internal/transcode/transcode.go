// Package transcode runs the stages in order, for one source or many on one pool:
//
//	probe → plan → encode chunks → join → verify → publish
//
// The stages after planning know a job only by its plan and its store.
package transcode

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/internal/codec"
	"headroom/internal/ffmpeg"
	"headroom/internal/placement"
	"headroom/internal/plan"
	"headroom/internal/pool"
	"headroom/internal/recipe"
)

// Request is a run as the user asked for it.
type Request struct {
	Sources []string
	// Output is a file, or a directory to write a file for each source into.
	Output string
	// Container is the kind of file to write into a directory.
	Container string
	Recipe    recipe.Recipe
	Overwrite bool
	// FFmpeg is the program, or empty for the one on PATH.
	FFmpeg string
	// WorkDir is where the work directories go; by default each lies beside its output.
	WorkDir string
	// CPUs, if not empty, narrows the CPUs to use.
	CPUs             cpuset.CPUSet
	Workers, Threads int
	// DryRun plans, and writes nothing.
	DryRun bool
}

// Report is how a run went.
type Report struct {
	// Results are in the order of the request's sources.
	Results []Result
	Shape   placement.Shape
	Slots   []placement.Slot
}

// Result is how one source went.
type Result struct {
	Source, Output string
	// Err is why there is no output. The fields below it are set as far as the job got.
	Err            error
	Codec          string
	Duration       time.Duration
	Frames, Chunks int
	// Reused counts the chunks that an earlier run left.
	Reused             int
	SourceBytes, Bytes int64
	Notes              []string
	// Plan and Commands, in the order they would run, are kept by a dry run.
	Plan     *plan.Plan
	Commands []ffmpeg.Command
}

// Refusal is an error found before any work was done: the request, a source or the set-up is at fault.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

func refuse(err error) error {
	if err == nil {
		return nil
	}
	return Refusal{err}
}

// run is what the jobs of one request share.
type run struct {
	Request
	tool     ffmpeg.Tool
	host     *Host
	progress *Progress
	// sources and sourceBytes count those that were not refused from the outset.
	sources     int
	sourceBytes int64

	mu     sync.Mutex
	trials map[*codec.Codec]func() (ffmpeg.Build, error)

	// The first source to be planned settles these.
	shape placement.Shape
	pool  *pool.Pool
}

// Run carries out a request. It returns an error only where no source could be started;
// a source that fails has the error in its Result, and does not stop the others.
func Run(ctx context.Context, request Request, progress *Progress) (Report, error) {
	r := &run{Request: request, progress: progress, trials: map[*codec.Codec]func() (ffmpeg.Build, error){}}
	jobs, err := r.prepare()
	if err != nil {
		return Report{}, refuse(err)
	}
	var running sync.WaitGroup
	// The largest go first, so that the small ones fill the end.
	for _, j := range slices.SortedStableFunc(slices.Values(jobs), func(a, b *job) int { return cmp.Compare(b.identity.Size, a.identity.Size) }) {
		if r.pool != nil {
			select {
			case <-r.pool.Hungry():
			case <-ctx.Done():
			}
		}
		if j.Err = cmp.Or(j.Err, ctx.Err()); j.Err == nil {
			j.Err = j.open(ctx)
		}
		switch {
		case j.Err != nil:
			j.close()
		case r.DryRun:
			j.describe()
		default:
			encoding := j.submit(ctx)
			running.Go(func() {
				j.Err = j.finish(ctx, encoding)
				j.close()
			})
		}
	}
	running.Wait()
	report := Report{Shape: r.shape}
	if r.pool != nil {
		report.Slots = r.host.Slots(r.shape)
	}
	for _, j := range jobs {
		report.Results = append(report.Results, j.Result)
	}
	return report, nil
}

// prepare checks all that can be checked without reading a source.
func (r *run) prepare() (jobs []*job, err error) {
	if r.Recipe, err = r.Recipe.Normalized(); err != nil {
		return nil, err
	}
	if r.host, err = NewHost(r.CPUs); err != nil {
		return nil, err
	}
	if jobs, err = r.jobs(); err != nil {
		return nil, err
	}
	if r.tool, err = ffmpeg.Find(r.FFmpeg); err != nil {
		return nil, err
	}
	for _, j := range jobs {
		if j.Err != nil {
			j.identity.Size = 0 // it has no share of the pool, or of the progress
		} else {
			r.sources, r.sourceBytes = r.sources+1, r.sourceBytes+j.identity.Size
		}
	}
	r.progress.begin(r.sourceBytes, len(jobs))
	return jobs, nil
}
