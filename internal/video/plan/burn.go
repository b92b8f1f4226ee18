package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Burnt is the source's track that is drawn into the video, if one is. Of several in a language, that is
// the first with all the dialogue and nothing else.
func (p *Plan) Burnt() (_ media.Track, found bool) {
	v := p.Job.Recipe.Video
	if v.BurnSubtitles == "" || v.BurnsFile() {
		return media.Track{}, false
	}
	tracks := slices.DeleteFunc(slices.Clone(p.Source.Tracks), func(t media.Track) bool {
		return t.Kind != media.Subtitle || !recipe.Selection(v.BurnSubtitles).Picks(p.Source.Number(t.Stream), t.Labels.Language)
	})
	if len(tracks) == 0 {
		return media.Track{}, false
	}
	rank := func(t media.Track) int {
		has := func(flag string) bool { return slices.Contains(t.Labels.Dispositions, flag) }
		return slices.Index([]bool{t.Elsewhere, has("comment"), has("forced"), has("hearing_impaired"), !has("default"), true}, true)
	}
	return slices.MaxFunc(tracks, func(a, b media.Track) int { return cmp.Compare(rank(a), rank(b)) }), true
}

// burnsUp reports whether a track lives on in the video alone: the burnt one, unless the recipe's subtitles name it,
// and the fonts that only it needs, where the container has no place for them.
func (p *Plan) burnsUp(t media.Track) bool {
	burnt, burns := p.Burnt()
	if !burns {
		return false
	} else if t.Stream == burnt.Stream {
		return p.Job.Recipe.Subtitles == ""
	}
	container, err := recipe.FindContainer(p.Job.Container)
	scripted := func(other media.Track) bool { return Track{Track: other}.Scripted() }
	return t.Kind == media.Attachment && (t.Codec == "ttf" || t.Codec == "otf") && err == nil && !container.Attachments && scripted(burnt) &&
		!slices.ContainsFunc(p.Source.Tracks, func(other media.Track) bool { return scripted(other) && other.Stream != burnt.Stream && p.Picks(other) })
}

// pictureSubtitles are the codecs of pictures that ffmpeg can draw.
var pictureSubtitles = []string{"hdmv_pgs_subtitle", "dvd_subtitle", "dvb_subtitle"}

// checkBurnt refuses subtitles that are not there, or cannot be drawn.
func (p *Plan) checkBurnt() error {
	v := p.Job.Recipe.Video
	switch t, found := p.Burnt(); {
	case v.BurnSubtitles == "" || v.BurnsFile():
		return nil
	case found && (!t.Worded() && !slices.Contains(pictureSubtitles, t.Codec) || t.Codec == media.MatroskaWebVTT):
		return fmt.Errorf("`recipe.video.burnSubtitles`: ffmpeg cannot draw %s; save it as a file of SRT, ASS or WebVTT, and name that", p.name(t))
	case found:
		return nil
	}
	var have []string
	for _, t := range p.Source.Tracks {
		if t.Kind == media.Subtitle {
			have = append(have, fmt.Sprintf("%d (%s)", p.Source.Number(t.Stream), cmp.Or(t.Labels.Language, "und")))
		}
	}
	return fmt.Errorf("`recipe.video.burnSubtitles` %s does not fit its subtitle streams: %s; choose among those, or name a file",
		v.BurnSubtitles, cmp.Or(strings.Join(have, ", "), "none"))
}

func (p *Plan) noteBurnt() {
	if t, found := p.Burnt(); found && p.burnsUp(t) {
		p.note(diag.Edited, "%s, in %s, is burnt in; `recipe.subtitles` %d keeps it as a track too",
			p.name(t), cmp.Or(t.Labels.Language, "und"), p.Source.Number(t.Stream))
	}
}

// drawn is empty where nothing is. The recipe's Contents stand for its files.
func (p *Plan) drawn() string {
	v := p.Job.Recipe.Unplaced().Video
	if !v.Draws() {
		return ""
	}
	return fmt.Sprintf("subtitles %q, logo %q %s", v.BurnSubtitles, v.Logo, v.LogoPosition)
}

// DrawnKey names a file that is made to be drawn over the video.
func (p *Plan) DrawnKey(extension string) string {
	return digest(p.Job.Identity, p.Job.Encoder.FFmpeg, p.Job.Recipe.Contents, p.Timing.Trim, p.Source.Video, p.Renditions[0]) + "." + extension
}
