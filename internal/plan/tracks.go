package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"headroom/internal/media"
	"headroom/internal/recipe"
)

// Track is a stream of the source that goes into the output beside the video.
type Track struct {
	media.Track
	// Convert is the codec it is turned into. It is empty for a copy.
	Convert string `json:"convert,omitempty"`
	// Mix is set for the sound of a ladder, and Sidecar for its subtitles, which are files of their own.
	Mix     *Mix `json:"mix,omitempty"`
	Sidecar bool `json:"sidecar,omitempty"`
}

// Sound reports whether the track is sound to be encoded, which is a task of its own.
func (t Track) Sound() bool { return t.Kind == media.Audio && t.Convert != "" }

// Attached is the Convert of cover art that goes in as an attached file.
const Attached = "an attachment"

// Apart reports whether the track is made by a task of its own, and joined from the store.
func (t Track) Apart() bool { return t.Sound() || t.Sidecar || t.Convert == Attached }

// TrackKey names what is made of a track apart. Sound is kept in MP4 or MOV, because NUT and Matroska
// lose the encoder's priming, and the sound would come late.
func (p *Plan) TrackKey(t Track) string {
	name := digest(p.Job.Identity, p.Job.Encoder.FFmpeg, p.Job.Recipe.Audio, p.Origin(), t)
	switch {
	case t.Convert == Attached:
		return name + "." + PictureTypes[t.Codec]
	case t.Sidecar:
		return name + ".vtt"
	case strings.HasPrefix(t.Convert, "pcm_"):
		return name + ".mov"
	case t.Convert == "vorbis": // which newer versions of ffmpeg cannot put in MP4
		return name + ".ogg"
	}
	return name + ".mp4"
}

// PictureTypes gives the image/ media type, which is an extension too, of each codec that cover art can have.
var PictureTypes = map[string]string{"mjpeg": "jpeg", "png": "png"}

func (p *Plan) addTracks(container *recipe.Container) error {
	if asked := p.Job.Recipe.Audio.Codec; recipe.AudioEncoders[asked] != "" && !slices.Contains(container.Audio, asked) {
		return fmt.Errorf(".%s cannot carry %s sound; write .mkv, or choose --audio-codec %s", container.Name, asked, container.Audio[0])
	}
	if err := p.checkSelections(); err != nil {
		return err
	}
	p.noteUnmatchedSubtitles()
	for _, source := range p.Source.Tracks {
		t, why := Track{Track: source}, ""
		switch number := p.Source.Number(t.Stream); t.Kind {
		case media.Audio:
			if asked := p.Job.Recipe.Audio; asked.Codec == recipe.NoAudio || !asked.Tracks.Picks(number, t.Labels.Language) {
				continue
			}
			if t.Packets == 0 {
				p.note("%s is left out: it is empty", p.name(t.Track))
				continue
			} else if t.Channels == 0 {
				why = "it holds no sound that ffmpeg can read"
			} else if err := p.convertSound(&t, container); err != nil {
				return err
			}
		case media.Subtitle:
			if !p.Job.Recipe.Subtitles.Picks(number, t.Labels.Language) {
				continue
			}
			why, t.Sidecar = p.convertSubtitles(&t, container), container.Streams()
		case media.Attachment:
			if !container.Attachments {
				why = cannotCarry(container)
			}
		case media.CoverArt:
			switch {
			case PictureTypes[t.Codec] == "":
				why = "only JPEG and PNG are carried over"
			case container.Attachments:
				t.Convert = Attached
			case !container.CoverArt:
				why = cannotCarry(container)
			}
		case media.OtherVideo:
			why = "one picture is transcoded, and --video-track chooses it"
		case media.Data:
			why = "data tracks are not carried over"
		case media.Late:
			why = "ffmpeg does not look that far for streams"
		case media.Derived:
			continue
		}
		if why != "" {
			p.lose("%s is left out: %s", p.name(t.Track), why)
			continue
		}
		if t.Labels.Language = container.Language(source.Labels.Language); t.Labels.Language == "" && source.Labels.Language != "" {
			p.lose("the language of %s, %s, is left out: %s", p.name(t.Track), source.Labels.Language, cannotCarry(container))
		}
		p.Tracks = append(p.Tracks, t)
	}
	if foreign := container.ForeignTags(p.Source.Tags); len(foreign) > 0 && p.HasCover() {
		p.lose("the tags %s are left out: ffmpeg cannot write them beside cover art; try .mkv", strings.Join(foreign, ", "))
	}
	if container.Streams() {
		return p.mixSound()
	}
	return nil
}

// HasCover reports whether the output has cover art.
func (p *Plan) HasCover() bool {
	return slices.ContainsFunc(p.Tracks, func(t Track) bool { return t.Kind == media.CoverArt })
}

func (p *Plan) name(t media.Track) string {
	return fmt.Sprintf("stream %d (%s)", p.Source.Number(t.Stream), strings.TrimSpace(t.Codec+" "+string(t.Kind)))
}

// checkSelections refuses a stream that is not there, and a choice that would leave a film with sound silent.
// A language that is not there is no fault in itself, since one choice serves a whole library.
func (p *Plan) checkSelections() error {
	for _, s := range []struct {
		flag string
		kind media.Kind
		recipe.Selection
	}{{"--audio-tracks", media.Audio, p.Job.Recipe.Audio.Tracks}, {"--subtitles", media.Subtitle, p.Job.Recipe.Subtitles}} {
		var have []string
		missing, picked := s.Numbers(), false
		for _, t := range p.Source.Tracks {
			if number := p.Source.Number(t.Stream); t.Kind == s.kind {
				have = append(have, fmt.Sprintf("%d (%s)", number, cmp.Or(t.Labels.Language, "und")))
				missing = slices.DeleteFunc(missing, func(n int) bool { return n == number })
				picked = picked || s.Picks(number, t.Labels.Language)
			}
		}
		if len(missing) > 0 || s.kind == media.Audio && len(have) > 0 && !picked && s.Selection != recipe.NoTracks {
			return fmt.Errorf("%s %s does not fit its %s streams: %s; choose among those", s.flag, s.Selection, s.kind, cmp.Or(strings.Join(have, ", "), "none"))
		}
	}
	return nil
}

// noteUnmatchedSubtitles names the subtitles of a source of which a choice keeps none.
// One that states no language may be the very one that was wanted, so it is a loss.
func (p *Plan) noteUnmatchedSubtitles() {
	asked := p.Job.Recipe.Subtitles
	all := slices.DeleteFunc(slices.Clone(p.Source.Tracks), func(t media.Track) bool { return t.Kind != media.Subtitle })
	if asked == recipe.NoTracks || slices.ContainsFunc(all, func(t media.Track) bool { return asked.Picks(p.Source.Number(t.Stream), t.Labels.Language) }) {
		return
	}
	for _, t := range all {
		if language := cmp.Or(t.Labels.Language, "und"); language == "und" {
			p.lose("%s is left out: it states no language; --subtitles %s,und keeps it", p.name(t), asked)
		} else {
			p.note("%s is left out: it is in %s, and none is in %s", p.name(t), language, asked)
		}
	}
}

// convertSubtitles says why the track cannot be kept, if so.
func (p *Plan) convertSubtitles(t *Track, container *recipe.Container) string {
	switch {
	case slices.Contains(container.Subtitles, t.Codec):
	case !t.Worded():
		return cannotCarry(container)
	default:
		if t.Convert = container.TextSubtitles; t.Codec == "ass" || t.Codec == "ssa" {
			p.lose("%s becomes %s, which keeps its words and little of its styling; try .mkv", p.name(t.Track), t.Convert)
		}
		if t.Overlaps && t.Convert == "mov_text" {
			p.lose("%s has lines that overlap, and in mov_text each ends the one before; try .mkv", p.name(t.Track))
		}
	}
	return ""
}

func cannotCarry(container *recipe.Container) string {
	if container.Name == "mkv" {
		return ".mkv cannot carry it"
	}
	return "." + container.Name + " cannot carry it; try .mkv"
}

func (p *Plan) convertSound(t *Track, container *recipe.Container) error {
	asked := p.Job.Recipe.Audio
	fits := slices.Contains(container.Audio, t.Codec)
	switch {
	case asked.Codec == recipe.CopyAudio && !fits:
		return fmt.Errorf("stream %d holds %s sound, which .%s cannot carry; leave out --audio-codec copy to have it converted",
			p.Source.Number(t.Stream), t.Codec, container.Name)
	case asked.Codec == recipe.CopyAudio, container.Streams():
	case asked.Codec != "" || asked.Bitrate > 0 || asked.Channels > 0 && asked.Channels != t.Channels:
		t.Convert = cmp.Or(asked.Codec, container.Audio[0])
	case !fits && container.Name == "mkv" && strings.HasPrefix(t.Codec, "pcm_") && !strings.HasPrefix(t.Codec, "pcm_f") && t.Channels <= 8:
		t.Convert = "flac"
		p.note("stream %d: .mkv cannot carry %s sound, so it becomes flac, which loses nothing", p.Source.Number(t.Stream), t.Codec)
	case !fits:
		t.Convert = container.Audio[0]
		p.lose("stream %d: .%s cannot carry %s sound, so it becomes %s", p.Source.Number(t.Stream), container.Name, t.Codec, t.Convert)
	}
	return nil
}
