package transcode

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/dustin/go-humanize"

	"headroom/internal/codec"
	"headroom/internal/ffmpeg"
	"headroom/internal/media"
	"headroom/internal/placement"
	"headroom/internal/plan"
	"headroom/internal/recipe"
)

var errForeignWork = errors.New("finish it with that version, or remove the directory")

// open takes the job as far as its plan: the stored one if that still holds, or else a new one.
func (j *job) open(ctx context.Context) error {
	r := j.run
	// The encoder is tried while the source is read. Only an HDR source can make that the wrong one.
	if c, err := r.Recipe.Video.CodecFor(j.container, false); err == nil {
		r.try(ctx, c)
	}
	p, err := j.storedPlan(ctx)
	if err == nil && p == nil {
		p, err = j.newPlan(ctx, false)
	}
	if err == nil {
		err = j.adopt(ctx, p)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return refuse(err)
}

// replan starts again from what the decoder shows, for a source whose packets turn out to mislead.
func (j *job) replan(ctx context.Context) error {
	p, err := j.newPlan(ctx, true)
	if err != nil {
		return err
	}
	return j.adopt(ctx, p)
}

func (j *job) storedPlan(ctx context.Context) (*plan.Plan, error) {
	if err := j.openStore(); err != nil {
		return nil, err
	}
	data, err := j.store.Get(planKey)
	if err != nil || data == nil {
		return nil, err
	}
	p, err := plan.Parse(data)
	if errors.Is(err, plan.ErrNewer) {
		return nil, fmt.Errorf("%s: %w; %w", j.store.Root(), err, errForeignWork)
	} else if err != nil {
		return nil, nil //nolint:nilerr // a plan torn by a power cut is made again
	}
	wanted, _, err := j.question(ctx, p.Source.Video.Colour.HighDynamicRange())
	if err != nil || !p.Job.Same(wanted) {
		return nil, err
	}
	if asked := j.run.Threads; asked != 0 && asked != p.Threads {
		j.note("keeping --threads %d, which the stored chunks were made with; remove %s to start afresh", p.Threads, j.store.Root())
	}
	j.run.settle(placement.Demand{Threads: p.Threads, WorkerMemory: func(int) int64 { return p.Memory }})
	return p, nil
}

// question is what a plan has to answer, given what the source turned out to be.
func (j *job) question(ctx context.Context, highDynamicRange bool) (plan.Job, *codec.Codec, error) {
	r := j.run
	c, err := r.Recipe.Video.CodecFor(j.container, highDynamicRange)
	if err != nil {
		return plan.Job{}, nil, err
	}
	build, err := r.try(ctx, c)()
	encoder := plan.Encoder{Codec: c.Name, FFmpeg: build.Version, Library: build.Library}
	wanted := plan.Job{Identity: j.identity, Recipe: r.Recipe, Container: j.container.Name, Encoder: encoder}
	if recipe.ReadsFiles(r.Recipe.Video.Filter) {
		wanted.Run = rand.Text()
	}
	return wanted, c, err
}

func (j *job) newPlan(ctx context.Context, distrust bool) (*plan.Plan, error) {
	r := j.run
	probed, err := r.tool.Probe(ctx, j.Source)
	if err != nil {
		return nil, err
	}
	source, index := probed.Source, probed.Index
	wanted, c, err := j.question(ctx, source.Video.Colour.HighDynamicRange())
	if err != nil {
		return nil, err
	}
	if source.Video.Colour.HighDynamicRange() {
		if err := r.tool.ReadHDR(ctx, j.Source, &source.Video); err != nil {
			return nil, err
		}
	}
	if distrust {
		index.Doubt = "its packets do not match the frames it shows"
	}
	decoded := index.Doubt != ""
	if decoded {
		j.note("decoding it once to list its frames, because %s", index.Doubt)
		if index, err = r.tool.DecodedIndex(ctx, j.Source, probed); err != nil {
			return nil, err
		}
	}
	p, err := plan.Make(wanted, source, index, j.share(c, source.Video, len(index.Frames)))
	if err != nil {
		return nil, err
	}
	if probed.Complaint != "" {
		p.Notes = append(p.Notes, "the source may be damaged: "+probed.Complaint)
	}
	if p.Decoded = decoded; r.DryRun {
		return p, nil
	}
	data, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	return p, j.store.Put(planKey, data)
}

// share is the job's part of the pool, which goes by its part of the bytes.
func (j *job) share(c *codec.Codec, source media.Video, frames int) plan.Shape {
	r, video := j.run, j.run.Recipe.Video
	part := float64(j.identity.Size) / float64(r.sourceBytes)
	demand := placement.Demand{
		Pieces:       int(float64(plan.Pieces(c, video, source, frames)) / part),
		WorkerMemory: func(threads int) int64 { return plan.WorkerMemory(c, video, source, threads) },
	}
	if reach, _ := recipe.FilterReach(video.Filter); reach == recipe.WholeVideo {
		demand.Pieces, demand.Indivisible = r.sources, true
	}
	r.settle(demand)
	return plan.Shape{Workers: int(math.Ceil(part * float64(r.shape.Workers))), Threads: r.shape.Threads, Alone: r.sources == 1}
}

// adopt makes p the job's plan.
func (j *job) adopt(ctx context.Context, p *plan.Plan) error {
	r := j.run
	c, err := codec.Find(p.Job.Encoder.Codec)
	if err != nil {
		return err
	}
	build, err := r.try(ctx, c)()
	if err != nil {
		return err
	}
	for _, track := range p.Tracks {
		if track.Sound() {
			if err := r.tool.RequireAudio(ctx, recipe.AudioEncoders[track.Convert]); err != nil {
				return err
			}
		}
	}
	if j.Plan == nil {
		for _, note := range p.Notes {
			j.note("%s", note)
		}
		if r.host.memory > 0 && p.Memory > r.host.memory {
			j.note("one encoder may need %s, and %s is free; if it is killed, pass a smaller --height or a faster --preset",
				humanize.Bytes(uint64(p.Memory)), humanize.Bytes(uint64(r.host.memory)))
		}
	}
	j.Plan, j.commands = p, ffmpeg.Job{Tool: r.tool, Build: build, Codec: c, Plan: p, Source: j.Source}
	j.Codec, j.Duration, j.Frames, j.Chunks, j.SourceBytes = c.Name, p.At(p.Frames()), p.Frames(), len(p.Tasks), j.identity.Size
	j.chunks = make([]chunk, len(p.Tasks))
	for i, task := range p.Tasks {
		j.chunks[i].rate = task.Rates[rendition]
	}
	j.meter = r.progress.add(j.meter, j.identity.Size, p.Frames())
	return nil
}

// settle chooses the pool's shape, once: the first source to be planned is the largest.
func (r *run) settle(demand placement.Demand) {
	if r.pool == nil {
		demand.Workers, demand.Threads = r.Workers, cmp.Or(demand.Threads, r.Threads)
		r.shape = placement.Choose(r.host.Supply(), demand)
		r.pool = r.host.Pool(r.shape)
	}
}

// try starts the trial of an encoder, unless that has been done. The function returned waits for it.
func (r *run) try(ctx context.Context, c *codec.Codec) func() (ffmpeg.Build, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trials[c] == nil {
		r.trials[c] = sync.OnceValues(func() (ffmpeg.Build, error) { return r.tool.Try(ctx, c, r.Recipe.Video.Params) })
		go r.trials[c]() //nolint:errcheck // whoever needs the result asks again
	}
	return r.trials[c]
}
