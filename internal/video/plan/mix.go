package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Mix is how an audio rendition of a ladder is made.
type Mix struct {
	// Parts are the channels that it is put together from, in the order of a layout. It has none if it is a track as it stands.
	Parts []recipe.Part `json:"parts,omitempty"`
	// Channels is 1, 2, or 6 for 5.1.
	Channels int   `json:"channels"`
	Bitrate  int64 `json:"bitrate"`
	// Length is what it is padded to: a player stalls where the audio ends before the picture.
	Length time.Duration `json:"length_ns"`
}

// mixAudio turns the plan's audio tracks into the renditions of a ladder.
func (p *Plan) mixAudio() error {
	var sounds []Track
	p.Tracks = slices.DeleteFunc(p.Tracks, func(t Track) bool {
		if t.Kind == media.Audio {
			sounds = append(sounds, t)
		}
		return t.Kind == media.Audio
	})
	groups, err := p.Job.Recipe.Audio.Map.Groups()
	if err != nil {
		return err
	} else if len(groups) == 0 {
		groups = p.guessGroups(sounds)
	}
	var mixed []Track
	for _, group := range groups {
		t, err := p.mix(group, sounds)
		if err != nil {
			return err
		}
		t.Labels = relabel(t, t.Input(), media.UsualLayout(t.Mix.Channels))
		mixed = append(mixed, t)
	}
	if asked := p.Job.Recipe.Audio; asked.Channels == 0 && asked.Map == "" || asked.Stereo {
		mixed = p.evenOut(mixed)
	}
	p.Tracks = append(mixed, p.Tracks...)
	return nil
}

// evenOut gives every rendition the channels of the widest, and a stereo mix too where that is 5.1. Apple's rules have
// an HLS group for each number of channels, and RFC 8216 the same members in every group.
func (p *Plan) evenOut(renditions []Track) (even []Track) {
	widest := 0
	for _, t := range renditions {
		widest = max(widest, t.Mix.Channels)
	}
	for _, t := range renditions {
		if widest == 6 || t.Mix.Channels < widest { // a player may show one name for both groups
			words := layoutWords(media.UsualLayout(t.Mix.Channels), media.UsualLayout(2))
			t.Labels.Title = correctTitle(t.Labels.Title, func(part string) string { return words.ReplaceAllString(part, "") })
		}
		if widest == 6 {
			stereo := p.withChannels(t, 2)
			if stereo.Labels.Title != "" {
				stereo.Labels.Title += " (stereo)"
			}
			even = append(even, stereo)
		}
		even = append(even, p.withChannels(t, widest))
	}
	return even
}

func (p *Plan) withChannels(t Track, channels int) Track {
	m := *t.Mix
	m.Channels, m.Bitrate = channels, p.Job.Recipe.Audio.Rate(t.Convert, channels, MixRate)
	t.Mix = &m
	return t
}

// guessGroups makes each track a rendition, except in a master, which keeps each channel in a track of its own.
func (p *Plan) guessGroups(sounds []Track) (groups []recipe.Group) {
	for len(sounds) > 0 {
		first, run := sounds[0], 1
		for first.Channels == 1 && run < len(sounds) && sounds[run].Channels == 1 && partners(first, sounds[run]) {
			run++
		}
		number := p.Source.Number(first.Stream)
		layout, stated := first.Speakers()
		group := recipe.Group{Parts: []recipe.Part{{Stream: number, Channel: recipe.AllChannels}}}
		switch {
		case run > 1:
			group = p.guessMaster(sounds[:run])
		// With no layout, eight channels are as often 5.1 and a stereo mix, or four languages, as 7.1.
		case !stated && len(layout) > 6:
			group.Parts = []recipe.Part{{Stream: number}, {Stream: number, Channel: 1}}
			p.lose(loss.Channels, first.Stream, "of the %d channels of stream %d, the first two become stereo; `recipe.audio.map` chooses others", first.Channels, number)
		}
		groups, sounds = append(groups, group), sounds[run:]
	}
	return groups
}

// aboutProgramme is what the name of a track says where it is a commentary or a description, and ownProgramme also where it is a dub.
var (
	aboutProgramme = regexp.MustCompile(`(?i)[ck]omm?ent|descri|narrat|\b(ad|dvs)\b`)
	ownProgramme   = regexp.MustCompile(aboutProgramme.String() + `|\bdub`)
)

// channelWords are all that the titles of the channels of one mix may differ in.
var channelWords = regexp.MustCompile(`(?i)\b(left|right|cent(er|re)|front|rear|back|side|surround|sub(woofer)?|` +
	`lfe|[fbs]?[lrc]|[lr][st]|[lr][rs]s)\b|[^\pL\pN]`)

// channelNumber is a small number that stands alone, or after a word for a channel. "Mix 1977" and "Take 2" have none.
var channelNumber = regexp.MustCompile(`(?i)(^|\b(?:a|ch|chan|channel|track|trk|audio|mono|input|in|kanal|spur|canal|piste|pista))\W*\d\d?\b`)

// partners reports whether two mono tracks may be channels of one mix. A commentary, a description or a dub is none.
func partners(a, b Track) bool {
	apart := func(t Track) bool {
		return ownProgramme.MatchString(t.Labels.Title+" "+t.Labels.Tags["handler_name"]) ||
			slices.ContainsFunc(t.Labels.Dispositions, func(d string) bool { return d != "default" })
	}
	mix := func(t Track) string {
		return channelWords.ReplaceAllString(channelNumber.ReplaceAllString(strings.ReplaceAll(t.Labels.Title, "_", " "), " "), "")
	}
	return !apart(a) && !apart(b) && mix(a) == mix(b) &&
		a.Labels.Language == b.Labels.Language && a.Codec == b.Codec && a.SampleRate == b.SampleRate
}

// guessMaster takes 5.1 where the tracks' labels or their number show it, and else the first pair, which broadcasters keep for the programme.
func (p *Plan) guessMaster(monos []Track) (group recipe.Group) {
	taken, layout := monos[:2], "stereo"
	if lfe := slices.IndexFunc(monos, func(t Track) bool { return strings.Contains(t.Layout, "LFE") }); lfe >= 3 && lfe+2 < len(monos) {
		taken, layout = monos[lfe-3:lfe+3], "5.1"
	} else if len(monos) == 6 {
		taken, layout = monos, "5.1"
	}
	var numbers []string
	for _, t := range taken {
		number := p.Source.Number(t.Stream)
		group.Parts, numbers = append(group.Parts, recipe.Part{Stream: number}), append(numbers, strconv.Itoa(number))
	}
	if len(taken) == len(monos) {
		p.note(diag.TrackConverted, "the mono streams %s become %s; `recipe.audio.map` says otherwise", strings.Join(numbers, "+"), layout)
	} else {
		p.lose(loss.Audio, monos[0].Stream, "of %d mono streams, %s become %s and the rest are left out; `recipe.audio.map` chooses others, as in 1+2,3+4+5+6+7+8",
			len(monos), strings.Join(numbers, "+"), layout)
	}
	return group
}

func (p *Plan) mix(group recipe.Group, sounds []Track) (t Track, _ error) {
	m := &Mix{Length: p.Lead() + p.At(p.Frames())}
	for i, part := range group.Parts {
		at := slices.IndexFunc(sounds, func(s Track) bool { return p.Source.Number(s.Stream) == part.Stream })
		if at < 0 || part.Channel >= sounds[at].Channels {
			return t, fmt.Errorf("`recipe.audio.map` %s does not fit its audio: %s; choose among those, and count channels from 0", p.Job.Recipe.Audio.Map, p.listAudio(sounds))
		}
		if i == 0 {
			t = sounds[at]
		}
		t.End = max(t.End, sounds[at].End)
		for channel := range sounds[at].Channels {
			if part.Channel == channel || part.Channel == recipe.AllChannels {
				m.Parts = append(m.Parts, recipe.Part{Stream: sounds[at].Stream, Channel: channel})
			}
		}
	}
	channels := len(m.Parts)
	if len(group.Parts) == 1 && channels == t.Channels {
		m.Parts = nil
	} else if t.Labels.Title = ""; channels != 1 && channels != 2 && channels != 6 {
		return t, fmt.Errorf("`recipe.audio.map` makes a rendition of %d channels; give each 1, 2, or 6 in the order L R C LFE Ls Rs", channels)
	}
	asked := p.Job.Recipe.Audio
	t.Convert, t.Labels.Language, t.Mix = cmp.Or(asked.Codec, "aac"), cmp.Or(group.Language, t.Labels.Language), m
	if m.Channels = asked.Channels; m.Channels == 0 {
		m.Channels = p.renditionChannels(t)
	}
	if m.Bitrate = asked.Rate(t.Convert, m.Channels, MixRate); len(m.Parts) > 0 {
		m.Length = max(m.Length, t.End-p.Origin())
	}
	return t, nil
}

// renditionChannels is 5.1 for any surround layout. Three to five channels that state none may be anything, and become stereo.
func (p *Plan) renditionChannels(t Track) int {
	from := t.Input()
	_, stated := t.Speakers()
	to := media.UsualLayout(min(len(from), 2))
	if len(from) > 2 && from.Placed() && (stated || len(from) == 6) {
		to = media.UsualLayout(6)
	}
	if !from.Fits(to) {
		p.lose(loss.Channels, t.Stream, "the %d channels of stream %d are mixed to %s: a ladder has mono, stereo and 5.1",
			len(from), p.Source.Number(t.Stream), to)
	}
	return len(to)
}

// MixRate is the sample rate of every rendition, so that a player can switch between them.
const MixRate = 48000

func (p *Plan) listAudio(sounds []Track) string {
	var list []string
	for _, t := range sounds {
		list = append(list, fmt.Sprintf("stream %d (%d ch)", p.Source.Number(t.Stream), t.Channels))
	}
	return cmp.Or(strings.Join(list, ", "), "none")
}

// MixLayout is ffmpeg's name for the layout of a rendition.
func MixLayout(channels int) string {
	return map[int]string{1: "mono", 2: "stereo", 6: "5.1"}[channels]
}
