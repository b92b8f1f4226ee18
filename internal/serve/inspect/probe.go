package inspect

import (
	"context"
	"math"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/internal/video/plan"
)

// Probe reads the header of a file or a URL.
func (i *Inspector) Probe(ctx context.Context, source string) (resource.Probe, error) {
	spec, err := i.begin(ctx, i.probes, resource.Request{Source: source})
	if err != nil {
		return resource.Probe{}, err
	}
	defer i.probes.Release(1)
	spec.Priority = math.MaxInt32 // it takes a moment, and so need not wait even for an urgent job
	file, header, err := i.engine.Probe(ctx, spec)
	if err != nil {
		return resource.Probe{}, blame(file.Name, err)
	}
	contents, err := header.Contents()
	if err != nil {
		return resource.Probe{}, blame(file.Name, diag.Wrap(diag.SourceUnreadable, err))
	}
	facts, v := header.Facts(), header.Video
	p := resource.Probe{
		Source: resource.EscapePath(file.Name), Bytes: file.Identity.Size, Format: contents.Format, Seconds: facts.Duration.Seconds(),
		Tracks: []resource.Track{}, Chapters: contents.Chapters, Tags: contents.TagValues, Headroom: plan.IsStamp(header.Encoder),
		Video: resource.Video{
			Stream: v.Stream, Codec: v.Codec, Width: v.Width, Height: v.Height, FrameRate: facts.FrameRate, PixelFormat: string(v.PixelFormat),
			HDR: facts.HDR, Interlaced: facts.Interlaced,
		},
	}
	if p.Seconds > 0 {
		p.Bitrate = int64(8 * float64(p.Bytes) / p.Seconds)
	}
	for _, t := range contents.Tracks {
		p.Tracks = append(p.Tracks, resource.Track{
			Stream: t.Stream, Kind: string(t.Kind), Codec: t.Codec, Channels: t.Channels, SampleRate: t.SampleRate,
			Language: t.Labels.Language, Title: t.Labels.Title,
		})
	}
	return p, nil
}
