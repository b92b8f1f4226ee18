package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// Track is a stream of the source that goes into the output beside the video.
type Track struct {
	media.Track
	// Convert is the codec it is turned into. It is empty for a copy.
	Convert string `json:"convert,omitempty"`
	// Mix is set for the audio of a ladder, and Sidecar for its subtitles, which are files of their own.
	Mix     *Mix `json:"mix,omitempty"`
	Sidecar bool `json:"sidecar,omitempty"`
	// Cut marks a copy of the packets that lie in a trim.
	Cut bool `json:"cut,omitempty"`
	// Stereo marks a mix that is added beside the track which it is made of.
	Stereo bool `json:"stereo,omitempty"`
	// Bitrate, if not 0, is the one to encode at where the recipe gives none.
	Bitrate int64 `json:"bitrate,omitempty"`
}

// Fate says what a track is, and what becomes of it.
func (p *Plan) Fate(t Track) string {
	what := strings.Join(strings.Fields(strings.TrimPrefix(t.Labels.Language, "und")+" "+t.Codec+" "+string(t.Kind)), " ")
	action := "copied"
	switch {
	case t.File != "":
		return fmt.Sprintf("%s (%s) is added as %s", t.File, what, cmp.Or(t.Convert, t.Codec))
	case t.Stereo:
		action = "also added as stereo " + t.Convert
	case t.Mix != nil:
		action = "converted to " + MixLayout(t.Mix.Channels) + " " + t.Convert
	case t.Convert != "":
		action = "converted to " + t.Convert
	case t.Cut:
		action = "cut and copied"
	}
	if p.Levels(t) {
		action += fmt.Sprintf(", at %g LUFS", *p.Job.Recipe.Audio.Loudness)
	}
	return fmt.Sprintf("stream %d (%s) is %s", p.Source.Number(t.Stream), what, action)
}

// EncodesAudio reports whether the track is audio to be encoded, which is a task of its own.
func (t Track) EncodesAudio() bool { return t.Kind == media.Audio && t.Convert != "" }

// Input is the layout of the audio that the track is made of.
func (t Track) Input() media.Layout {
	if t.Mix != nil && len(t.Mix.Parts) > 0 {
		return media.UsualLayout(len(t.Mix.Parts))
	}
	layout, _ := t.Speakers()
	return layout
}

// Widest is the layout of the most channels that the track's source has, given the most that decoding has shown.
func (t Track) Widest(seen int) media.Layout {
	if seen > t.Channels {
		return media.UsualLayout(min(seen, 8))
	}
	return t.Input()
}

// Attached is the Convert of cover art that goes in as an attached file.
const Attached = "an attachment"

// Apart reports whether the track is made by a task of its own, and joined from the store.
func (t Track) Apart() bool { return t.EncodesAudio() || t.Text() || t.Cut || t.Convert == Attached }

// PictureTypes gives the image/ media type, which is an extension too, of each codec that cover art can have.
var PictureTypes = map[string]string{"mjpeg": "jpeg", "png": "png"}

func (p *Plan) addTracks(container *recipe.Container) error {
	if asked := p.Job.Recipe.Audio.Codec; recipe.AudioEncoders[asked] != "" && !slices.Contains(container.Audio, asked) {
		return fmt.Errorf(".%s cannot carry %s audio; write .mkv, or choose `recipe.audio.codec` %s", container.Name, asked, container.Audio[0])
	}
	if err := p.checkSelections(); err != nil {
		return err
	}
	p.noteUnmatchedSubtitles()
	p.noteTimecode()
	for _, source := range p.Source.Tracks {
		if p.outside(source) && p.asksFor(source) && !source.Elsewhere {
			p.note(diag.TrackOmitted, "%s is left out: it has no audio in the range", p.name(source))
		}
		if !p.Picks(source) || p.verbatim(source, container) || p.leaveElsewhere(source) {
			continue
		}
		t, why := Track{Track: p.inRange(source)}, ""
		switch t.Kind {
		case media.Audio:
			if t.Packets == 0 {
				p.note(diag.TrackOmitted, "%s is left out: it is empty", p.name(t.Track))
				continue
			}
			var err error
			if why, err = p.convertAudio(&t, container); err != nil {
				return err
			}
		case media.Subtitle:
			why, t.Sidecar = p.convertSubtitles(&t, container), container.Streams()
		case media.Attachment:
			if !container.Attachments {
				why = cannotCarry(container)
			}
		case media.CoverArt:
			switch {
			case slices.Contains(t.Labels.Dispositions, "timed_thumbnails"):
				why = "it holds the thumbnails of chapters, which ffmpeg cannot write"
			case PictureTypes[t.Codec] == "":
				why = "only JPEG and PNG are carried over"
			case container.Attachments:
				t.Convert = Attached
			case container.ISO() && strings.HasPrefix(p.Source.Format, "mov"): // its box is carried over after the join
			case !container.CoverArt:
				why = cannotCarry(container)
			}
		case media.OtherVideo:
			why = "one video track is transcoded, and `recipe.video.track` chooses it"
		case media.Data:
			if t.Packets == 0 && p.Source.Broadcast() {
				continue // a programme's table lists it, and nothing was sent
			}
			if why = "only an .mp4 or .mov source carries data tracks, into .mp4 or .mov"; p.Timing.Trim != nil {
				why = "data tracks cannot be cut to a range"
			}
		case media.Late:
			why = "ffmpeg does not look that far for streams"
		case media.Derived:
			continue
		}
		if why != "" {
			p.lose(loss.OfTrack(t.Kind), t.Stream, "%s is left out: %s", p.name(t.Track), why)
			continue
		}
		if t.Labels.Language = container.Language(source.Labels.Language); t.Labels.Language == "" && source.Labels.Language != "" {
			p.lose(loss.Metadata, t.Stream, "the language of %s, %s, is left out: %s", p.name(t.Track), source.Labels.Language, cannotCarry(container))
		}
		p.cutTrack(&t, source, container)
		p.Tracks = append(p.Tracks, t)
	}
	if p.settlePreference(); container.Streams() {
		if err := p.mixAudio(); err != nil {
			return err
		}
	} else if p.Job.Recipe.Audio.Stereo {
		p.addStereo(container)
	}
	p.dropLevelTags()
	return p.checkAudioBitrate()
}

// leaveElsewhere reports whether a track is left out as another programme's. Asking for it by number keeps it.
func (p *Plan) leaveElsewhere(t media.Track) bool {
	asked, number := p.Job.Recipe, p.Source.Number(t.Stream)
	if !t.Elsewhere || t.Kind != media.Audio && t.Kind != media.Subtitle ||
		slices.Contains(slices.Concat(asked.Audio.Tracks.Numbers(), asked.Subtitles.Numbers(), asked.Audio.Map.Streams()), number) {
		return false
	}
	p.lose(loss.OfTrack(t.Kind), t.Stream, "%s is left out: it belongs to another programme; `recipe.video.track` chooses the programme", p.name(t))
	return true
}

func (p *Plan) name(t media.Track) string {
	return cmp.Or(t.File, fmt.Sprintf("stream %d (%s)", p.Source.Number(t.Stream), strings.TrimSpace(t.Codec+" "+string(t.Kind))))
}

// checkSelections refuses a stream that is not there, and a choice that would leave a film with audio silent.
// A language that is not there is no fault in itself, since one choice serves a whole library.
func (p *Plan) checkSelections() error {
	for _, s := range []struct {
		flag string
		kind media.Kind
		recipe.Selection
	}{{"`recipe.audio.tracks`", media.Audio, p.Job.Recipe.Audio.Tracks}, {"`recipe.subtitles`", media.Subtitle, p.Job.Recipe.Subtitles}} {
		var have []string
		missing, picked := s.Numbers(), false
		for _, t := range p.Source.Tracks {
			if number := p.Source.Number(t.Stream); t.Kind == s.kind {
				have = append(have, fmt.Sprintf("%d (%s)", number, cmp.Or(t.Labels.Language, "und")))
				missing = slices.DeleteFunc(missing, func(n int) bool { return n == number })
				ours := !t.Elsewhere || s.Selection == "" || slices.Contains(s.Numbers(), number)
				picked = picked || ours && s.Picks(number, t.Labels.Language)
			}
		}
		if len(missing) > 0 || s.kind == media.Audio && len(have) > 0 && !picked && s.Selection != recipe.NoTracks {
			return fmt.Errorf("%s %s does not fit its %s streams: %s; choose among those", s.flag, s.Selection, s.kind, cmp.Or(strings.Join(have, ", "), "none"))
		}
	}
	return nil
}

func cannotCarry(container *recipe.Container) string {
	if container.Name == "mkv" {
		return ".mkv cannot carry it"
	}
	return "." + container.Name + " cannot carry it; try .mkv"
}
