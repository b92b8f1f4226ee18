package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// convertAudio decides whether a track is copied or encoded, and says why it cannot be kept, if so.
func (p *Plan) convertAudio(t *Track, container *recipe.Container) (why string, _ error) {
	asked, number := p.Job.Recipe.Audio, p.Source.Number(t.Stream)
	fits := slices.Contains(container.Audio, t.Codec)
	encode := asked.Codec != "" && asked.Codec != recipe.CopyAudio || asked.Bitrate > 0 || asked.Channels > 0 && asked.Channels != t.Channels
	switch {
	case t.Channels == 0 || t.Undecodable && (!fits || container.Streams()):
		return "this ffmpeg cannot decode it", nil
	case t.Undecodable && (encode || asked.Loudness != nil):
		p.note(diag.TrackConverted, "%s is copied as it is: this ffmpeg cannot decode it", p.name(t.Track))
	case t.Undecodable, container.Streams():
	case asked.Codec == recipe.CopyAudio && !fits:
		return "", fmt.Errorf("stream %d holds %s audio, which .%s cannot carry; leave out `recipe.audio.codec` copy to have it converted",
			number, t.Codec, container.Name)
	case encode:
		t.Convert = cmp.Or(asked.Codec, container.Audio[0])
	case asked.Loudness != nil:
		p.keepCodec(t, container)
	case fits:
		if err := p.keepLayout(t, container); err != nil {
			return "", err
		}
	case container.Name == "mkv" && (recipe.IsPCM(t.Codec) || t.Codec == "s302m") && !strings.HasPrefix(t.Codec, "pcm_f64"):
		t.Convert = losslessCodec(t.Track)
		p.note(diag.TrackConverted, "stream %d: .mkv cannot carry %s audio, so it becomes %s, which loses nothing", number, t.Codec, t.Convert)
	default:
		t.Convert = container.Audio[0]
		p.lose(loss.Audio, t.Stream, "stream %d: .%s cannot carry %s audio, so it becomes %s", number, container.Name, t.Codec, t.Convert)
	}
	if t.Convert == "" {
		return "", nil
	}
	return "", p.placeChannels(t, container)
}

// losslessCodec is one that Matroska carries, and that holds all the bits and channels of a track of PCM.
func losslessCodec(t media.Track) string {
	layout, _ := t.Speakers()
	switch {
	case strings.HasPrefix(t.Codec, "pcm_f"):
		return "pcm_f32le"
	case strings.Contains(t.Codec, "32"): // ffmpeg's FLAC stops at 24 bits
		return "pcm_s32le"
	case len(layout) > 8 || !layout.FitsWave():
		return "pcm_s24le"
	}
	return "flac"
}

// keepLayout has a track encoded without loss where a copy would forget which channel is for which speaker:
// PCM in Matroska, and FLAC of an unusual layout in MP4.
func (p *Plan) keepLayout(t *Track, container *recipe.Container) error {
	layout, stated := t.Speakers()
	bare := recipe.IsPCM(t.Codec) && container.Name == "mkv"
	if !stated || len(layout) <= 2 || !bare && (t.Codec != "flac" || !container.ISO()) {
		return nil
	}
	standard := slices.ContainsFunc(recipe.StandardLayouts(t.Codec), func(l media.Layout) bool {
		return len(l) == len(layout) && layout.Fits(l) && slices.IsSorted(layout.Seats(l))
	})
	codec, number := "flac", p.Source.Number(t.Stream)
	if bare {
		codec = losslessCodec(t.Track)
	}
	switch copied := p.Job.Recipe.Audio.Codec == recipe.CopyAudio; {
	case standard && (copied || !bare || codec != "flac"):
	case copied:
		return fmt.Errorf("stream %d is %s, which .%s cannot state of %s, so its channels would play on the wrong speakers; "+
			"leave out `recipe.audio.codec` copy to have it converted", number, layoutName(layout), container.Name, t.Codec)
	case slices.ContainsFunc(container.Layouts(codec, layout), layout.Fits):
		t.Convert = codec
		p.note(diag.TrackConverted, "stream %d: .%s cannot state that its %s is %s, so it is encoded as %s, which loses nothing",
			number, container.Name, t.Codec, layoutName(layout), codec)
	case bare:
		p.lose(loss.Channels, t.Stream, "stream %d keeps its %d channels in order, but .mkv cannot state that they are %s; try .mov",
			number, len(layout), layoutName(layout))
	default:
		t.Convert = codec
	}
	return nil
}

// Layout is that of an encoded track, whose source has the layout given.
// It is empty where the channels are passed on in their order, with no speakers stated.
func (p *Plan) Layout(t Track, from media.Layout) media.Layout {
	container, err := recipe.FindContainer(p.Job.Container)
	if err != nil {
		return nil
	}
	count, choices := p.Job.Recipe.Audio.Channels, container.Layouts(t.Convert, from)
	if t.Mix != nil {
		count = t.Mix.Channels
	} else if t.Stereo {
		count = 2
	}
	_, stated := t.Speakers()
	unmixable := (len(from) > 8 || !from.FitsWave()) && !slices.ContainsFunc(choices, from.Fits)
	if recipe.IsPCM(t.Convert) && cmp.Or(count, len(from)) == len(from) && (!stated || unmixable) {
		return nil
	}
	if choices = slices.DeleteFunc(choices, func(l media.Layout) bool { return count > 0 && len(l) != count }); len(choices) == 0 {
		return nil
	}
	return from.Nearest(choices)
}

// Channels is the number that an encoded track gets, whose source has the layout given.
func (p *Plan) Channels(t Track, from media.Layout) int {
	return cmp.Or(len(p.Layout(t, from)), len(from))
}

// placeChannels tells of what becomes of the channels of a track that is encoded, and refuses what cannot be done.
func (p *Plan) placeChannels(t *Track, container *recipe.Container) error {
	from, stated := t.Speakers()
	to, count, number := p.Layout(*t, from), p.Job.Recipe.Audio.Channels, p.Source.Number(t.Stream)
	switch {
	case len(to) == 0 && count > 0 && (count != len(from) || !recipe.IsPCM(t.Convert)):
		var counts []string
		for _, l := range recipe.StandardLayouts(t.Convert) {
			counts = append(counts, strconv.Itoa(len(l)))
		}
		return fmt.Errorf("%s in .%s has no layout of %d channels; give `recipe.audio.channels` one of %s, or choose another `recipe.audio.codec`",
			t.Convert, container.Name, count, strings.Join(slices.Compact(counts), ", "))
	case len(to) == 0 && stated:
		p.lose(loss.Channels, t.Stream, "stream %d keeps its %d channels in order, but loses their layout, %s", number, len(from), t.Layout)
	case len(to) == 0:
	case !from.Placed() && count == 0:
		return fmt.Errorf("stream %d has %d channels that are not each for a speaker, which %s cannot hold; "+
			"write .mkv or .mov with the audio copied or as PCM, or pass `recipe.audio.channels` 2", number, len(from), t.Convert)
	case !from.Placed():
		p.lose(loss.Channels, t.Stream, "stream %d has %d channels that are not each for a speaker, so its %s leaves some out",
			number, len(from), layoutName(to))
	case count > 0 && count < len(from):
	case !from.Fits(to) && (count == 0 || count == len(from)):
		p.lose(loss.Channels, t.Stream, "stream %d: %s in .%s has no layout for %s, so its channels are mixed to %s",
			number, t.Convert, container.Name, layoutName(from), layoutName(to))
	case !stated && slices.Contains(from, "LFE") && !recipe.Lossless(t.Convert):
		p.lose(loss.Channels, t.Stream, "stream %d states no layout and is taken for %s, so its fourth channel keeps only the bass",
			number, layoutName(from))
	case count == 0 && len(to) > len(from):
		p.note(diag.TrackConverted, "stream %d: %s in .%s has no layout for %s, so it becomes %s with the other channels silent",
			number, t.Convert, container.Name, layoutName(from), layoutName(to))
	}
	t.Labels = relabel(*t, from, to)
	return nil
}

// layoutName leaves out whether the surrounds are called sides.
func layoutName(l media.Layout) string { return strings.TrimSuffix(l.String(), "(side)") }

// AudioBitrate is the one to ask of a track's encoder, for so many channels, or 0 for its own choice.
func (p *Plan) AudioBitrate(t Track, channels int) int64 {
	switch {
	case recipe.Lossless(t.Convert):
		return 0
	case t.Mix != nil:
		return min(t.Mix.Bitrate, recipe.MostBitrate(t.Convert, channels, MixRate))
	}
	return min(cmp.Or(p.Job.Recipe.Audio.Bitrate, t.Bitrate), recipe.MostBitrate(t.Convert, channels, cmp.Or(t.SampleRate, MixRate)))
}

// AudioRate is about the bitrate that an encoded track will have.
func (p *Plan) AudioRate(t Track) int64 {
	asked := p.Job.Recipe.Audio
	if asked.Bitrate = cmp.Or(asked.Bitrate, t.Bitrate); t.Stereo {
		asked.Channels = 2
	}
	return asked.Rate(t.Convert, t.Channels, t.SampleRate)
}

// checkAudioBitrate refuses a bitrate that no track can have. One that suits the widest track is lowered for the others.
func (p *Plan) checkAudioBitrate() error {
	asked := p.Job.Recipe.Audio.Bitrate
	var refusal error
	met := asked == 0
	for _, t := range p.Tracks {
		if asked == 0 || !t.EncodesAudio() {
			continue
		}
		channels := p.Channels(t, t.Input())
		switch got := p.AudioBitrate(t, channels); got {
		case asked:
			met = true
		case 0:
			p.note(diag.SettingAdjusted, "%s is lossless, so `recipe.audio.bitrate` does nothing", t.Convert)
			return nil
		default:
			most := fmt.Sprintf("stream %d can have at most %dk as %d-channel %s", p.Source.Number(t.Stream), got/1000, channels, t.Convert)
			p.note(diag.SettingAdjusted, "%s, and gets that", most)
			refusal = fmt.Errorf("%s; lower `recipe.audio.bitrate`, or choose another `recipe.audio.codec`", most)
		}
	}
	if met {
		return nil
	}
	return refusal
}

// AudioFormat is ffmpeg's name for the format that an encoded track is kept in until the join, and its extension too.
// NUT and Matroska would lose the encoder's priming, so that the audio came late.
func (p *Plan) AudioFormat(t Track) string {
	switch to := p.Layout(t, t.Input()); {
	case t.Cut:
		return cmp.Or(map[string]string{"mkv": "matroska"}[p.Job.Container], p.Job.Container)
	case recipe.IsPCM(t.Convert):
		return "mov"
	case t.Convert == "vorbis": // which newer versions of ffmpeg cannot put in MP4
		return "ogg"
	case t.Convert == "flac" && !slices.ContainsFunc(recipe.StandardLayouts("flac"), func(l media.Layout) bool { return slices.Equal(l, to) }):
		return "flac" // MP4 would lose the layout
	}
	return "mp4"
}
