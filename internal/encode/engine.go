// Package encode is the engine. It outlives its jobs, and takes each of their sources through the same stages on one pool:
//
//	intake → plan → encode chunks → join → check → publish
//
// Each stage is a package below this one. pipeline.go calls them in turn, and part.go shares them among machines.
package encode

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/internal/encode/encoder"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/intake"
	"headroom/internal/encode/job"
	"headroom/internal/encode/progress"
	"headroom/internal/encode/publish"
	"headroom/internal/machine/host"
	"headroom/internal/machine/pool"
	"headroom/internal/storage/bucket"
	"headroom/internal/text/diag"
	"headroom/internal/video/recipe"
)

// Options say what an engine runs on.
type Options struct {
	// FFmpeg is the program, or empty for the one on PATH. ScoreFFmpeg measures quality in its place, if set.
	FFmpeg, ScoreFFmpeg string
	// StallTimeout is how long an ffmpeg may do nothing, or 0 for the default.
	StallTimeout time.Duration
	Bucket       bucket.Config
	// Guest, if set, says that the CPUs are borrowed.
	Guest Guest
}

// Guest is what an engine may count on where someone else sets its CPUs from moment to moment.
type Guest struct {
	CPUs int
	// Memory is a limit that the process cannot see for itself, or 0.
	Memory int64
}

// starvedTimeout keeps an ffmpeg that gets only idle CPU time from being taken for a hung one.
const starvedTimeout = 30 * time.Minute

// Engine runs any number of jobs at once. It changes nothing about its own process.
type Engine struct {
	options Options
	tool    ffmpeg.Tool
	host    *host.Host
	pool    *pool.Pool
}

// New finds ffmpeg, and reads the machine.
func New(options Options) (_ *Engine, err error) {
	e := &Engine{options: options}
	if e.tool, err = ffmpeg.Find(options.FFmpeg); err == nil {
		e.tool, err = e.tool.WithScorer(options.ScoreFFmpeg)
	}
	if err != nil {
		return nil, job.Refuse(diag.FFmpegUnusable, err)
	}
	if e.host, err = host.New(cpuset.New()); err != nil {
		return nil, err
	}
	e.host.Borrow(options.Guest.CPUs, options.Guest.Memory)
	e.pool = pool.New(e.host.Memory())
	return e, nil
}

// Run is a job that has been submitted.
type Run struct {
	cancel context.CancelFunc
	done   chan struct{}
	report Report
	err    error
}

// Submit starts a job, which ends with its context at the latest. listen, if not nil, hears its events, one at a time, and must not block.
func (e *Engine) Submit(ctx context.Context, spec job.Spec, listen func(Event)) *Run {
	return e.start(ctx, spec, false, listen, (*session).runAll)
}

// Cancel stops a job. Its finished chunks stay, so that the same job goes on from there.
func (r *Run) Cancel() { r.cancel() }

// Wait returns once a job has ended. It gives an error only where no source could be started;
// a source that fails has the error in its Result, and does not stop the others.
func (r *Run) Wait() (Report, error) {
	<-r.done
	return r.report, r.err
}

// session is what the sources of one job share. None of its fields is set again once it is open.
type session struct {
	intake.Batch
	tool     ffmpeg.Tool
	host     *host.Host
	pool     *pool.Pool
	client   *pool.Client
	encoders func(recipe.Recipe) *encoder.Chooser
	events   *events
	tuning   func(job.Work) job.Tuning
}

func (e *Engine) start(ctx context.Context, spec job.Spec, cluster bool, listen func(Event), work func(*session, context.Context) (Report, error)) *Run {
	r := &Run{done: make(chan struct{})}
	// Whatever ends the caller's context, the stages see a plain cancellation.
	parent := ctx
	if ctx, r.cancel = context.WithCancel(context.WithoutCancel(parent)); parent.Err() != nil {
		r.cancel()
	}
	unlink := context.AfterFunc(parent, r.cancel)
	go func() {
		defer close(r.done)
		defer unlink()
		defer r.cancel()
		r.report, r.err = e.run(ctx, spec, cluster, &events{listen: listen}, work)
	}()
	return r
}

func (e *Engine) run(ctx context.Context, spec job.Spec, cluster bool, told *events, work func(*session, context.Context) (Report, error)) (Report, error) {
	spec, err := spec.Normalized()
	if err != nil {
		return Report{}, job.Refuse(diag.InvalidRecipe, err)
	}
	s := &session{pool: e.pool, client: &pool.Client{Priority: spec.Priority, Most: spec.Workers}, events: told, tuning: firstAnswer(spec.Tuned)}
	if s.host, err = e.host.Only(spec.CPUs); err != nil {
		return Report{}, job.Refuse(diag.InvalidRequest, err)
	}
	site, err := intake.Connect(spec, e.options.Bucket, cluster)
	if err != nil {
		return Report{}, err
	}
	defer site.Storage.Close()
	s.tool = e.toolFor(site)
	if s.Batch, err = intake.Pair(ctx, site, s.tool.ProbeHeader); err != nil {
		return Report{}, err
	}
	s.encoders = choosers(s.tool)
	defer progress.Tick(func() { told.tell(Event{Kind: Progress}) })()
	report, err := work(s, ctx)
	report.Encoded = told.tracker.Status().Encoded
	return report, err
}

// choosers gives the recipes that encode video alike one Chooser, so that a library has each encoder tried once.
func choosers(tool ffmpeg.Tool) func(recipe.Recipe) *encoder.Chooser {
	var known sync.Map
	return func(r recipe.Recipe) *encoder.Chooser {
		key, _ := json.Marshal([]any{r.Unplaced().Video, r.Streaming}) // plain data
		chooser, _ := known.LoadOrStore(string(key), encoder.NewChooser(tool, r))
		return chooser.(*encoder.Chooser)
	}
}

// toolFor keeps even the processes that need no slot to a job's CPUs and its priority.
func (e *Engine) toolFor(site *publish.Site) ffmpeg.Tool {
	tool := e.tool
	if tool.Relay = site.Storage.Relay(); !site.CPUs.IsEmpty() || site.Priority == pool.Idle {
		tool.Home = pool.Aside{CPUs: site.CPUs, Priority: site.Priority}
	}
	if e.options.Guest.CPUs > 0 || site.Priority == pool.Idle {
		tool.StallTimeout = starvedTimeout
	}
	tool.StallTimeout = cmp.Or(e.options.StallTimeout, tool.StallTimeout)
	return tool
}

// firstAnswer asks about the first source to be planned, which is the largest, and holds to that for the rest.
func firstAnswer(ask func(job.Work) job.Tuning) func(job.Work) job.Tuning {
	var once sync.Once
	var tuning job.Tuning
	return func(work job.Work) job.Tuning {
		if ask != nil {
			once.Do(func() { tuning = ask(work) })
		}
		return tuning
	}
}
