package planner

import (
	"context"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// olderCodec is the loss, if any, in trading a source for a file in an older codec that nobody named.
func olderCodec(asked recipe.Video, c *codec.Codec, source media.Source) []loss.Loss {
	video := source.Video
	if asked.Codec != "" || codec.Generation(c.Name) >= codec.Generation(video.Codec) {
		return nil
	}
	return []loss.Loss{loss.New(loss.Codec, source.Number(video.Stream),
		"%s becomes the older %s, since no newer codec fits the container and the settings given", video.Codec, c.Name)}
}

// checkMetric says if a quality, which may be nil, cannot be measured.
func (p Planner) checkMetric(ctx context.Context, quality *codec.Quality) error {
	if quality == nil {
		return nil
	}
	return diag.Wrap(diag.FFmpegUnusable, p.Tool.RequireMetric(ctx, quality.Named().Metric))
}

// checkAudioEncoders refuses a plan whose audio this ffmpeg cannot encode.
func (p Planner) checkAudioEncoders(ctx context.Context, made *plan.Plan, build ffmpeg.Build) error {
	commands := ffmpeg.Job{Tool: p.Tool, Plan: made}
	for _, t := range made.Tracks {
		if !t.EncodesAudio() {
			continue
		}
		if err := p.Tool.RequireAudio(ctx, build, recipe.AudioEncoders[t.Convert]); err != nil {
			return diag.Wrap(diag.FFmpegUnusable, err)
		}
		if err := commands.TryAudio(ctx, t); err != nil {
			return err
		}
	}
	return nil
}
