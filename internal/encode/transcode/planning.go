package transcode

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"

	"github.com/dustin/go-humanize"

	"headroom/internal/encode/encoder"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/storage/store"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// plan takes the job as far as its plan: the stored one if that still holds, or else a new one.
// No work has been done by then, so whatever goes wrong is a refusal.
func (j *job) plan(ctx context.Context) error {
	j.foreseeEncoder(ctx)
	err := j.openStore()
	if err == nil {
		j.loadCheck(ctx)
		err = j.findPlan(ctx)
	}
	if r := j.run; err == nil && r.writes() && r.shared == nil {
		err = j.foreseeSpace()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return j.excuseSound(ctx, refuse(err))
}

// foreseeEncoder has the encoder tried while the source is read. Only an HDR source, or one to be replaced, can make that the wrong one.
func (j *job) foreseeEncoder(ctx context.Context) {
	if c, err := j.run.codecFor(j.container, false); err == nil {
		j.run.encoders.Foresee(ctx, c)
	}
}

func (j *job) findPlan(ctx context.Context) error {
	p, err := j.storedPlan(ctx)
	switch r := j.run; {
	case err != nil || p != nil:
	case r.shared != nil && r.fleet == nil:
		return errors.New("no stored plan fits it: the source has changed, or this machine has another encoder; submit it again")
	default:
		if err = j.checkMetric(ctx, r.Recipe.Video.Quality); err == nil {
			p, err = j.newPlan(ctx, doubts{})
		}
	}
	if err != nil || p == nil {
		return err
	}
	return j.adopt(ctx, p)
}

// doubts are the reasons for decoding a source before it is planned: to list its frames, and to see how their format changes.
type doubts struct{ packets, format bool }

func doubtsOf(p *plan.Plan) doubts { return doubts{p.Decoded, p.Source.Video.Surveyed} }

// replan starts again from what the decoder shows.
func (j *job) replan(ctx context.Context, needed doubts) error {
	j.unloadJoin()
	p, err := j.storedPlan(ctx)
	if p != nil {
		had := doubtsOf(p)
		needed = doubts{needed.packets || had.packets, needed.format || had.format}
	}
	if err == nil && (p == nil || doubtsOf(p) != needed) { // unless another machine has done it
		p, err = j.newPlan(ctx, needed)
	}
	if err != nil {
		return err
	}
	return j.adopt(ctx, p)
}

func (j *job) chooseEncoder(ctx context.Context, source media.Video) (encoder.Choice, error) {
	c, err := j.chooseCodec(source)
	if err != nil {
		return encoder.Choice{}, err
	}
	return j.run.encoders.Choose(ctx, c, j.container, source)
}

// question is what a plan has to answer, given what the source turned out to be.
func (j *job) question(ctx context.Context, source media.Video) (plan.Job, *codec.Codec, error) {
	r := j.run
	chosen, err := j.chooseEncoder(ctx, source)
	if err != nil {
		return plan.Job{}, nil, err
	}
	wanted := plan.Job{Identity: j.identity, Recipe: r.Recipe, Container: j.container.Name, Encoder: chosen.Encoder()}
	if recipe.ReadsFiles(r.Recipe.Video.Filter) {
		wanted.Run = rand.Text()
	}
	return wanted, chosen.Codec, nil
}

// newPlan returns no plan where a dry run would have to write to get one.
func (j *job) newPlan(ctx context.Context, doubted doubts) (*plan.Plan, error) {
	r := j.run
	probed, err := j.probe(ctx)
	if err != nil {
		return nil, err
	}
	wanted, c, err := j.question(ctx, probed.Source.Video)
	if err != nil {
		return nil, err
	}
	if probed.Retiming != nil && r.DryRun {
		j.Codec, j.Frames, j.SlowPath = c.Name, len(probed.Index.Frames), jumps(probed.Retiming)
		j.Commands = []ffmpeg.Command{r.tool.RemuxCommand(probed, j.input, j.draftPath(mendedKey))}
		j.share(wanted, c, probed.Source.Video, j.Frames)
		return nil, j.admit(probed.Source)
	}
	read, err := j.list(ctx, probed, doubted.packets)
	if err != nil {
		return nil, err
	}
	if err := j.describePicture(ctx, read, doubted.format); err != nil {
		return nil, err
	}
	if wanted.NeedsShots(read.Index) && !r.Sample {
		if read.Index.Shots, err = r.tool.Shots(ctx, j.inputOf(read.mended), read.Source); err != nil {
			return nil, err
		}
	}
	p, err := plan.Make(wanted, read.Source, read.Index, j.share(wanted, c, read.Source.Video, len(read.Index.Frames)))
	if err != nil {
		return nil, err
	}
	p.Decoded, p.Remuxed, p.SlowPath = read.decoded, read.mended, read.slowPath
	if r.Sample {
		j.trials = nil
		for _, task := range p.Samples(c, read.Index, r.sampleCount()) {
			j.trials = append(j.trials, plan.Trial{Task: task})
		}
	}
	if r.DryRun {
		return p, nil
	}
	data, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	if r.shared != nil {
		return p, r.shared.Put(ctx, planKey, data)
	}
	return p, j.blameDisk(j.store.Put(planKey, data), j.store.Root())
}

// adopt makes p the job's plan.
func (j *job) adopt(ctx context.Context, p *plan.Plan) error {
	r := j.run
	chosen, err := j.chooseEncoder(ctx, p.Source.Video)
	if err != nil {
		return err
	}
	c := chosen.Codec
	if err := cmp.Or(j.checkGeneration(c, p.Source), j.checkLosses(p.Losses...), j.checkMetric(ctx, target(p.Tasks[0].Rates))); err != nil {
		return err
	}
	if err := j.checkAudioEncoders(ctx, p, chosen.Build); err != nil {
		return err
	}
	if j.Plan == nil && (r.shared == nil || r.fleet != nil) {
		if chosen.Why != "" {
			j.note("%s", chosen.Why)
		}
		for _, note := range p.Notes {
			j.note("%s", note.Message)
		}
		if r.fleet == nil && r.host.Memory() > 0 && p.Memory > r.host.Memory() {
			j.note("one encoder may need %s, and %s is free; if it is killed, pass a smaller `recipe.video.height` or a faster `recipe.video.preset`",
				humanize.Bytes(uint64(p.Memory)), humanize.Bytes(uint64(r.host.Memory())))
		}
	}
	for _, note := range p.Notes {
		if j.Plan != nil && !slices.Contains(j.Plan.Notes, note) {
			j.note("%s", note.Message)
		}
	}
	j.Plan, j.commands = p, ffmpeg.Job{Tool: r.tool, Build: chosen.Build, Codec: c, Plan: p, Source: j.inputOf(p.Remuxed)}
	j.Codec, j.Duration, j.Frames, j.Chunks, j.SlowPath = c.Name, p.At(p.Frames()), p.Frames(), len(p.Tasks), p.SlowPath
	j.commands.Rest = r.tool.WithoutVideo(ctx, j.commands.Source, p.Source)
	j.WorkerMemory, j.Threads, j.Hardware = p.Memory, p.Threads, c.Hardware
	j.chunks, j.tracks = make([]chunk, len(p.Tasks)), make([]store.Receipt, len(p.Tracks))
	for i, task := range p.Tasks {
		j.chunks[i].rates, j.chunks[i].estimating = slices.Clone(task.Rates), p.Estimates
	}
	j.lessons = make([]plan.Lesson, len(p.Renditions))
	j.meter = r.progress.add(j.meter, j.weight, p.Frames())
	return nil
}
