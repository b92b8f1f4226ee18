package plan

import (
	"slices"
	"strings"

	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Text reports whether the track is text subtitles that change their format, which is a task of its own.
func (t Track) Text() bool { return t.Kind == media.Subtitle && t.Convert != "" }

// Scripted reports whether the track is ASS or SSA, of whose styling the plan has warned if it is converted.
func (t Track) Scripted() bool { return t.Codec == "ass" || t.Codec == "ssa" }

// noteUnmatchedSubtitles names the subtitles that a choice leaves out and may not have been meant to: all, if it
// keeps none. One whose language is unknown may be in the very language that was asked for, so it is a loss.
func (p *Plan) noteUnmatchedSubtitles() {
	asked := p.Job.Recipe.Subtitles
	if asked == recipe.NoTracks {
		return
	}
	all := slices.DeleteFunc(slices.Clone(p.Source.Tracks), func(t media.Track) bool { return t.Kind != media.Subtitle })
	left := slices.DeleteFunc(slices.Clone(all), func(t media.Track) bool { return asked.Picks(p.Source.Number(t.Stream), t.Labels.Language) })
	byLanguage := len(asked.Numbers()) <= strings.Count(string(asked), ",")
	for _, t := range left {
		switch code := t.Labels.Language; {
		case byLanguage && (code == "" || code == "und"):
			p.lose(loss.Subtitles, t.Stream, "%s is left out: it states no language; `recipe.subtitles` %s,und keeps it", p.name(t), asked)
		case byLanguage && slices.Contains([]string{"", "und", "mul", "mis"}, recipe.BaseLanguage(code)):
			p.lose(loss.Subtitles, t.Stream, "%s is left out: %q names no one language; `recipe.subtitles` %s,%d keeps it",
				p.name(t), code, asked, p.Source.Number(t.Stream))
		case len(left) == len(all):
			p.note(diag.TrackOmitted, "%s is left out: it is in %s, and none is in %s", p.name(t), code, asked)
		}
	}
}

// convertSubtitles says why the track cannot be kept, if so.
func (p *Plan) convertSubtitles(t *Track, container *recipe.Container) string {
	matroska, _ := recipe.FindContainer("mkv")
	switch {
	case slices.Contains(container.Subtitles, t.Codec):
	case t.Codec == media.MatroskaWebVTT && slices.Contains(container.Subtitles, "webvtt"):
		t.Convert = "webvtt"
	case t.Worded():
		const plain = "%s becomes %s, which keeps its words and little of its styling; try .mkv"
		if t.Convert = container.TextSubtitles; t.Scripted() && t.File != "" {
			p.note(diag.TrackConverted, plain, t.File, t.Convert)
		} else if t.Scripted() {
			p.lose(loss.Subtitles, t.Stream, plain, p.name(t.Track), t.Convert)
		}
	case t.Codec == "":
		return "this ffmpeg does not know its format"
	case slices.Contains(matroska.Subtitles, t.Codec):
		return "it holds pictures, and only text can be converted; try .mkv"
	default:
		return "Headroom can neither convert its format nor copy it"
	}
	// MP4 has one flag for both, Matroska only the first, and WebM only the second.
	if flags := t.Labels.Dispositions; slices.Contains(flags, "hearing_impaired") || slices.Contains(flags, "captions") {
		flag := map[bool]string{false: "hearing_impaired", true: "captions"}[container.Name == "webm"]
		if !slices.Contains(flags, flag) {
			t.Labels.Dispositions = slices.Concat(flags, []string{flag})
		}
	}
	return ""
}

// Texts lists the source's tracks that are Text, as it has them.
func (p *Plan) Texts() (tracks []media.Track) {
	for _, t := range p.Tracks {
		if t.Text() && t.File == "" {
			tracks = append(tracks, t.Track)
		}
	}
	return tracks
}
