package planner

import (
	"context"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/placement"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// View plans the frames of a file as they are, for taking stills of an output. It is never stored or encoded.
func (p Planner) View(ctx context.Context, input string) (made Planned, _ *media.Index, _ error) {
	p.Source.Input, p.Header = input, ffmpeg.Summary{}
	p.Recipe = recipe.Recipe{Audio: recipe.Audio{Tracks: recipe.NoTracks}, Subtitles: recipe.NoTracks}
	probed, err := p.probe(ctx)
	if err == nil {
		err = p.Tool.ReadFields(ctx, input, &probed.Source)
	}
	if err != nil {
		return made, nil, err
	}
	// HEVC's rules leave the depth and the colours alone.
	wanted := plan.Job{Recipe: p.Recipe, Container: "mkv", Encoder: plan.Encoder{Codec: codec.HEVC.Name}}
	if made.Plan, err = plan.Make(wanted, probed.Source, probed.Index, plan.Shape{Workers: 1, Threads: 1}); err != nil {
		return made, nil, err
	}
	demand := placement.Demand{Workers: p.Workers, Threads: 1, Pieces: made.Frames(), WorkerMemory: func(int) int64 { return made.Memory }}
	made.FFmpeg, made.Shape = ffmpeg.Job{Tool: p.Tool, Plan: made.Plan, Source: input}, p.Capacity.shape(demand, devices{})
	return made, probed.Index, nil
}

// Index reads the packets of a plan's source again, since a plan keeps only the keyframes that its tasks start at.
func (p Planner) Index(ctx context.Context, made Planned) (*media.Index, error) {
	if made.Remuxed {
		p.Source.Input, p.Header, p.Recipe = made.FFmpeg.Source, ffmpeg.Summary{}, recipe.Recipe{}
	}
	probed, err := p.probe(ctx)
	if err != nil {
		return nil, err
	}
	return probed.Index, nil
}
