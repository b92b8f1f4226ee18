package planner

import (
	"context"

	"headroom/internal/encode/encoder"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/job"
	"headroom/internal/machine/placement"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// copyShape has the two ends of a cut go side by side.
func (p Planner) copyShape(chosen encoder.Choice, source media.Video) placement.Shape {
	return p.Capacity.shape(placement.Demand{
		Workers: p.Workers, Threads: p.Threads, Pieces: 2 * max(1, p.Capacity.Sources),
		WorkerMemory: func(threads int) int64 { return plan.CopyMemory(chosen.Codec, source, threads) },
	}, p.devices(chosen))
}

// Admit is the policy's, but for Dolby Vision that no decoder shows right by itself: a copy keeps its metadata.
func (p Planner) Admit(source media.Source) error {
	if p.Recipe.Video.Copies() {
		source.Video.HDR.DolbyOnly = 0
	}
	return p.Spec.Admit(source)
}

// planCopy gives the workers, the plan and the samples of a source whose video is copied.
func (p Planner) planCopy(ctx context.Context, read reading, chosen encoder.Choice, earlier *Planned) (made Planned, err error) {
	made.Shape = p.copyShape(chosen, read.Source.Video)
	shape := plan.Shape{Workers: made.Shape.Workers, Threads: made.Shape.Threads}
	if earlier != nil { // every machine that plans again must come to the same chunks
		made.Shape, shape = earlier.Shape, plan.Shape{Workers: earlier.Workers, Threads: earlier.Threads}
	}
	in := ffmpeg.Input{Path: read.input, Source: read.Source}
	if err := p.Tool.CheckCopy(ctx, chosen.Build, in, p.Container); err != nil {
		return made, err
	}
	made.Plan, err = plan.MakeCopy(p.wanted(chosen), read.Source, read.Index, shape, func(timed *plan.Plan) (plan.Coded, error) {
		return ffmpeg.Job{Tool: p.Tool, Plan: timed, Source: read.input}.ListCoded(ctx)
	})
	if err == nil && p.Mode == job.Sample {
		made.Samples = made.CopySamples()
	}
	return made, err
}
