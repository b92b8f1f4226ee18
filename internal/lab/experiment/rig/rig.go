// Package rig runs one trial of a study: it has a place set up sessions, leads them through the trial's
// steps together, and gathers what they measured.
package rig

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"headroom/internal/lab/experiment/jobs"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/session"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/lab/load"
	"headroom/internal/text/diag"
)

// Place is this machine, or a cluster.
type Place interface {
	// Describe gives its facts, and what a reader of the results should know.
	Describe() (facts record.Facts, notes []diag.Notice)
	// Check says why it cannot run a setting, if so.
	Check(ctx context.Context, s study.Setting) error
	// Stage sets it up for a setting. Clear undoes that, even after a Stage that failed.
	Stage(ctx context.Context, s study.Setting) (Stage, error)
	Clear() error
}

// Stage is the sessions of a trial.
type Stage struct {
	WorkerGroups []WorkerGroup
	// Host runs the service, or watches its node, and may be nil. The service is at Address, and in Pod if that is another.
	Host, Load   *session.Client
	Address, Pod string
	// RunTrial, if not nil, runs a trial by its own means, and there are no sessions.
	RunTrial func(ctx context.Context, s study.Setting, round int) (record.Outcome, error)
}

// WorkerGroup is a session that has some of its node's workers.
type WorkerGroup struct {
	*session.Client
	Workers, First, OnNode int
	// Locate gives the path at which the session can read a source.
	Locate func(ctx context.Context, source string) (string, error)
}

// Rig runs a study's trials.
type Rig struct {
	Study  *study.Study
	Places map[study.Where]Place
	// Sources are the study's, or the clip that was generated.
	Sources []string

	staged *study.Setting
	stage  Stage
}

// Check says why a setting cannot run, if so.
func (r *Rig) Check(ctx context.Context, s study.Setting) error {
	if e := r.Study.Encode; e != nil && e.Command == nil && s.Discard {
		return errors.New("headroom encode checks its output, so it cannot discard it")
	}
	return r.Places[s.Where].Check(ctx, s)
}

// Run runs one trial. What was measured before an error is returned with it. A warm-up has one job a worker.
func (r *Rig) Run(ctx context.Context, s study.Setting, round int) (o record.Outcome, err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, r.Clear())
		}
	}()
	// Pods take seconds to start, so they stay for the next trial that has the same.
	if r.staged == nil || s.Where == study.OnMachine || r.staged.Shape() != s.Shape() {
		if err := r.Clear(); err != nil {
			return o, err
		}
		r.staged = &s
		if r.stage, err = r.Places[s.Where].Stage(ctx, s); err != nil {
			return o, err
		}
	}
	if r.stage.RunTrial != nil {
		if o, err = r.stage.RunTrial(ctx, s, round); err != nil {
			return o, err
		}
		return o, o.Service.Fault()
	}
	if err := r.startGroups(ctx, s, round); err != nil {
		return o, err
	}
	if r.Study.Service != nil {
		if o, err = r.serve(ctx, s, round); err != nil {
			return o, err
		}
	}
	err = r.finishGroups(ctx, s, &o)
	if o.Service != nil && r.Study.Encode != nil {
		o.Service.FPS = new(record.FPSDuring(o.Jobs, o.Service.Usage))
	}
	return o, err
}

// Clear removes whatever the last trial left standing.
func (r *Rig) Clear() error {
	staged := r.staged
	if r.staged, r.stage = nil, (Stage{}); staged == nil {
		return nil
	}
	return r.Places[staged.Where].Clear()
}

func (r *Rig) eachGroup(do func(i int, workerGroup WorkerGroup) error) error {
	var group errgroup.Group
	for i, workerGroup := range r.stage.WorkerGroups {
		group.Go(func() error { return do(i, workerGroup) })
	}
	return group.Wait()
}

// startGroups starts none until all are ready, or the first would have their nodes to themselves.
func (r *Rig) startGroups(ctx context.Context, s study.Setting, round int) error {
	err := r.eachGroup(func(i int, workerGroup WorkerGroup) error {
		order := jobs.Order{Setting: s, Encode: r.Study.Encode, Endless: r.Study.Service != nil, Workers: workerGroup.Workers, First: workerGroup.First, OnNode: workerGroup.OnNode}
		each, before := r.Study.Encode.Jobs, 0
		if round == 0 {
			each = 1
		}
		for _, earlier := range r.stage.WorkerGroups[:i] {
			before += each * earlier.Workers
		}
		for job := range each * workerGroup.Workers {
			source := r.Sources[0]
			if s.Many {
				source = r.Sources[(before+job)%len(r.Sources)]
			}
			path, err := workerGroup.Locate(ctx, source)
			if order.Sources = append(order.Sources, path); err != nil {
				return err
			}
		}
		_, err := workerGroup.Prepare(ctx, order)
		return err
	})
	if err != nil {
		return err
	}
	return r.eachGroup(func(_ int, workerGroup WorkerGroup) error { return workerGroup.Start(ctx) })
}

func (r *Rig) finishGroups(ctx context.Context, s study.Setting, o *record.Outcome) error {
	results := make([]jobs.Result, len(r.stage.WorkerGroups))
	err := r.eachGroup(func(i int, workerGroup WorkerGroup) (err error) {
		results[i], err = workerGroup.Finish(ctx)
		return err
	})
	nodes := map[string]record.Timeline{}
	for i, workerGroup := range r.stage.WorkerGroups {
		for _, job := range results[i].Jobs {
			job.Worker += o.Workers
			o.Jobs = append(o.Jobs, job)
		}
		if o.Workers += workerGroup.Workers; results[i].Timeline.Length() > nodes[workerGroup.Node].Length() {
			nodes[workerGroup.Node] = results[i].Timeline
		}
	}
	if o.CPUs = s.CPUs * float64(o.Workers); o.Service == nil {
		o.Timeline = record.Blend(slices.Collect(maps.Values(nodes))...)
	}
	return err
}

// Demand is a setting's load. All settings of a round meet the same schedule of requests.
func Demand(l study.Load, s study.Setting, round int) load.Demand {
	return load.Demand{Rate: float64(s.Rate), WrkThreads: s.WrkThreads, Connections: cmp.Or(s.WrkConnections, l.Connections), Duration: l.Duration, Seed: uint64(round)}
}

func (r *Rig) serve(ctx context.Context, s study.Setting, round int) (o record.Outcome, err error) {
	service, host, port := r.Study.Service, r.stage.Host, 0
	if host != nil {
		order := jobs.Order{Host: r.stage.Address}
		if service.Command != nil {
			order.Service, order.Workers, order.OnNode = service, 1, 1
			if r.Study.Encode == nil {
				order.Setting = s
			}
		}
		if port, err = host.Prepare(ctx, order); err != nil {
			return o, err
		}
	}
	address := r.stage.Address
	if strings.Contains(address, ":") {
		address = "[" + address + "]"
	}
	asked := session.Load{URL: study.Expand(service.URL, map[string]string{"host": address, "port": strconv.Itoa(port)}), Demand: Demand(r.Study.Load, s, round)}
	asked.Warmup, asked.Duration = true, r.Study.Load.Warmup
	if service.Chart != "" {
		asked.StartTimeout = time.Minute
	}
	if _, err := r.stage.Load.Load(ctx, asked); err != nil {
		return o, err
	}
	if host != nil {
		if err := host.Start(ctx); err != nil {
			return o, err
		}
	}
	asked.Warmup, asked.Duration = false, r.Study.Load.Duration
	mark := func(_ int, workerGroup WorkerGroup) error { return workerGroup.Mark(ctx) }
	if err := r.eachGroup(mark); err != nil {
		return o, err
	}
	began := time.Now()
	if o.Service, err = r.stage.Load.Load(ctx, asked); err != nil {
		return o, err
	}
	if err := r.eachGroup(mark); err != nil {
		return o, err
	}
	if o.Service.Usage = (record.Usage{Start: began, End: time.Now()}); host != nil {
		result, err := host.Finish(ctx)
		if err != nil {
			return o, err
		}
		o.Service.Usage, o.Timeline = result.Service, result.Timeline
		o.Service.Pod = cmp.Or(r.stage.Pod, o.Service.Pod)
	}
	return o, o.Service.Fault()
}
