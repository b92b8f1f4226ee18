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
}

// Sound reports whether the track is sound to be encoded, which is a task of its own.
func (t Track) Sound() bool { return t.Kind == media.Audio && t.Convert != "" }

// SoundKey names the encoded sound of a track. It is kept in MP4 or MOV, because NUT and Matroska
// lose the encoder's priming, and the sound would come late.
func (p *Plan) SoundKey(t Track) string {
	name := digest(p.Job.Identity, p.Job.Encoder.FFmpeg, p.Job.Recipe.Audio, p.Origin(), t)
	if strings.HasPrefix(t.Convert, "pcm_") {
		return name + ".mov"
	}
	return name + ".mp4"
}

var textSubtitles = []string{"subrip", "ass", "ssa", "mov_text", "webvtt", "text"}

func (p *Plan) addTracks(container *recipe.Container) error {
	if asked := p.Job.Recipe.Audio.Codec; recipe.AudioEncoders[asked] != "" && !slices.Contains(container.Audio, asked) {
		return fmt.Errorf(".%s cannot carry %s sound; write .mkv, or choose --audio-codec %s", container.Name, asked, container.Audio[0])
	}
	for _, source := range p.Source.Tracks {
		t, why := Track{Track: source}, ""
		switch t.Kind {
		case media.Audio:
			if p.Job.Recipe.Audio.Codec == recipe.NoAudio {
				continue
			}
			if t.Packets == 0 || t.Channels == 0 {
				why = "it holds no sound that ffmpeg can read"
			} else if err := p.convertSound(&t, container); err != nil {
				return err
			}
		case media.Subtitle:
			switch {
			case slices.Contains(container.Subtitles, t.Codec):
			case slices.Contains(textSubtitles, t.Codec):
				t.Convert = container.TextSubtitles
			default:
				why = cannotCarry(container)
			}
		case media.Attachment:
			if !container.Attachments {
				why = cannotCarry(container)
			}
		case media.CoverArt:
			if !container.CoverArt {
				why = "only .mp4 keeps it"
			}
		case media.OtherVideo:
			why = "only the largest picture is transcoded"
		case media.Data:
			why = "data tracks are not carried over"
		}
		if why != "" {
			p.note("stream %d (%s) is left out: %s", t.Stream, strings.TrimSpace(t.Codec+" "+string(t.Kind)), why)
			continue
		}
		p.Tracks = append(p.Tracks, t)
	}
	return nil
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
			t.Stream, t.Codec, container.Name)
	case asked.Codec == recipe.CopyAudio:
	case asked.Codec != "" || asked.Bitrate > 0 || asked.Channels > 0 && asked.Channels != t.Channels:
		t.Convert = cmp.Or(asked.Codec, container.Audio[0])
	case !fits:
		t.Convert = container.Audio[0]
		p.note("stream %d: .%s cannot carry %s sound, so it becomes %s", t.Stream, container.Name, t.Codec, t.Convert)
	}
	return nil
}
