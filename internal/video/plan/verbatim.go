package plan

import (
	"slices"
	"strings"

	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Verbatim lists the tracks that ffmpeg cannot write, and that are copied into the joined file box for box:
// those of an MP4 or MOV that hold data, closed captions, or audio that ffmpeg does not know.
// A trim has none, since they would tell of all that was cut off.
func (p *Plan) Verbatim(container *recipe.Container) []media.Track {
	return slices.DeleteFunc(slices.Clone(p.Source.Tracks), func(t media.Track) bool { return !p.verbatim(t, container) })
}

func (p *Plan) verbatim(t media.Track, container *recipe.Container) bool {
	if !strings.HasPrefix(p.Source.Format, "mov") || !container.ISO() || !p.Picks(t) || p.Timing.Trim != nil {
		return false
	}
	switch t.Kind {
	case media.Audio:
		return t.Undecodable && !slices.Contains(container.Audio, t.Codec)
	case media.Subtitle:
		return !t.Worded() && !slices.Contains(container.Subtitles, t.Codec)
	}
	return t.Kind == media.Data
}

// Picks reports whether the recipe wants a track. It can leave out only audio and subtitles.
func (p *Plan) Picks(t media.Track) bool { return p.asksFor(t) && !p.burnsUp(t) && !p.outside(t) }

func (p *Plan) asksFor(t media.Track) bool {
	switch asked, number := p.Job.Recipe, p.Source.Number(t.Stream); t.Kind {
	case media.Audio:
		return asked.Audio.Codec != recipe.NoAudio && asked.Audio.Tracks.Picks(number, t.Labels.Language) && p.prefers(t)
	case media.Subtitle:
		return asked.Subtitles.Picks(number, t.Labels.Language)
	}
	return true
}
