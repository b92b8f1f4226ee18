package plan

import (
	"cmp"
	"slices"
	"strings"

	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// mainAudio reports whether a track is the programme itself, and no commentary or description of it.
func mainAudio(t media.Track) bool {
	return t.Kind == media.Audio && !aboutProgramme.MatchString(t.Labels.Title+" "+t.Labels.Tags["handler_name"]) &&
		!flagged(t, "comment", "visual_impaired", "descriptions")
}

func flagged(t media.Track, dispositions ...string) bool {
	return slices.ContainsFunc(t.Labels.Dispositions, func(d string) bool { return slices.Contains(dispositions, d) })
}

// preferred lists the audio in the first of the recipe's languages that has a main track, or else the original.
func (p *Plan) preferred() (kept []media.Track, found bool) {
	all := slices.DeleteFunc(slices.Clone(p.Source.Tracks), func(t media.Track) bool {
		return t.Kind != media.Audio || t.Elsewhere || t.Packets == 0 || t.Channels == 0 || p.outside(t)
	})
	for code := range strings.SplitSeq(p.Job.Recipe.Audio.Prefer, ",") {
		kept = slices.DeleteFunc(slices.Clone(all), func(t media.Track) bool { return !recipe.Selection(code).Picks(t.Stream, t.Labels.Language) })
		if slices.ContainsFunc(kept, mainAudio) {
			return kept, true
		}
	}
	if len(all) == 0 {
		return nil, false
	}
	rank := func(t media.Track) int {
		return slices.Index([]bool{mainAudio(t) && flagged(t, "original"), mainAudio(t) && flagged(t, "default"), mainAudio(t), true}, true)
	}
	original := slices.MinFunc(all, func(a, b media.Track) int { return cmp.Compare(rank(a), rank(b)) })
	// A master keeps each channel in a track of its own.
	return slices.DeleteFunc(all, func(t media.Track) bool {
		return t.Stream != original.Stream && (t.Channels != 1 || original.Channels != 1 || !partners(Track{Track: original}, Track{Track: t}))
	}), false
}

// prefers reports whether a track of audio is among those preferred. All are, where the recipe has no preference.
func (p *Plan) prefers(t media.Track) bool {
	if p.Job.Recipe.Audio.Prefer == "" {
		return true
	}
	kept, _ := p.preferred()
	return len(kept) == 0 || slices.ContainsFunc(kept, func(own media.Track) bool { return own.Stream == t.Stream })
}

// settlePreference tells of a fallback, and sees to it that a main track is the one that plays.
func (p *Plan) settlePreference() {
	asked := p.Job.Recipe.Audio.Prefer
	if asked == "" {
		return
	}
	if kept, found := p.preferred(); !found && len(kept) > 0 {
		p.note(diag.SettingAdjusted, "it has no main audio in %s, so the original is kept: stream %d (%s)",
			strings.ReplaceAll(asked, ",", " or "), p.Source.Number(kept[0].Stream), cmp.Or(kept[0].Labels.Language, "und"))
	}
	first := slices.IndexFunc(p.Tracks, func(t Track) bool { return mainAudio(t.Track) })
	if first >= 0 && !slices.ContainsFunc(p.Tracks, func(t Track) bool { return mainAudio(t.Track) && flagged(t.Track, "default") }) {
		p.makeDefault(first)
	}
}

// makeDefault flags one of the plan's tracks, and no other of its kind.
func (p *Plan) makeDefault(chosen int) {
	for i, t := range p.Tracks {
		if t.Kind == p.Tracks[chosen].Kind {
			p.Tracks[i].Labels.Dispositions = withoutDefault(t.Labels.Dispositions)
		}
	}
	labels := &p.Tracks[chosen].Labels
	labels.Dispositions = append(labels.Dispositions, "default")
}

func withoutDefault(dispositions []string) []string {
	return slices.DeleteFunc(slices.Clone(dispositions), func(d string) bool { return d == "default" })
}

// addStereo puts a stereo mix after each surround track. One is enough for the main audio of a language.
func (p *Plan) addStereo(container *recipe.Container) {
	channels := func(t Track) int {
		return map[bool]int{true: p.Channels(t, t.Input()), false: t.Channels}[t.EncodesAudio()]
	}
	spoken := func(t Track) string {
		return cmp.Or(recipe.BaseLanguage(cmp.Or(t.Labels.Language, "und")), t.Labels.Language)
	}
	for i := 0; i < len(p.Tracks); i++ {
		t := p.Tracks[i]
		served := mainAudio(t.Track) && slices.ContainsFunc(p.Tracks, func(o Track) bool {
			return mainAudio(o.Track) && channels(o) == 2 && spoken(o) == spoken(t)
		})
		switch {
		case t.Kind != media.Audio || t.Channels <= 2 || channels(t) <= 2 || served:
		case t.Undecodable:
			p.note(diag.TrackOmitted, "%s gets no stereo track: this ffmpeg cannot decode it", p.name(t.Track))
		case !t.Input().Placed():
			p.note(diag.TrackOmitted, "%s gets no stereo track: its channels are not each for a speaker", p.name(t.Track))
		default:
			p.Tracks = slices.Insert(p.Tracks, i+1, p.stereoOf(t, container))
		}
	}
}

// stereoOf leaves the default flag with the surround track, so that the file plays as the source did.
func (p *Plan) stereoOf(t Track, container *recipe.Container) Track {
	stereo := Track{Track: t.Track, Stereo: true, Convert: container.Audio[0]}
	if asked := p.Job.Recipe.Audio.Codec; recipe.AudioEncoders[asked] != "" {
		stereo.Convert = asked
	}
	if t.SampleRate >= 44_100 {
		stereo.Bitrate = map[string]int64{"aac": 160_000, "opus": 128_000}[stereo.Convert]
	}
	stereo.Labels.Title = p.Source.Track(t.Stream).Labels.Title
	stereo.Labels = relabel(stereo, t.Input(), media.UsualLayout(2))
	stereo.Labels.Dispositions = withoutDefault(t.Labels.Dispositions)
	if title := stereo.Labels.Title; title == "" {
		stereo.Labels.Title = "Stereo"
	} else if !strings.Contains(strings.ToLower(title), "stereo") {
		stereo.Labels.Title += " (stereo)"
	}
	return stereo
}
