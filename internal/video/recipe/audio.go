package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The values of Audio.Codec that name no codec.
const (
	// CopyAudio refuses a source whose audio the container cannot carry as it is.
	CopyAudio = "copy"
	// NoAudio leaves all audio out.
	NoAudio = "none"
)

// AudioEncoders gives ffmpeg's encoder for each audio codec.
var AudioEncoders = map[string]string{
	"aac": "aac", "opus": "libopus", "mp3": "libmp3lame", "ac3": "ac3", "eac3": "eac3", "vorbis": "libvorbis",
	"flac": "flac", "alac": "alac", "pcm_s16le": "pcm_s16le", "pcm_s24le": "pcm_s24le",
}

// AudioCodecs lists the values of Audio.Codec.
func AudioCodecs() []string {
	return append([]string{CopyAudio, NoAudio}, slices.Sorted(maps.Keys(AudioEncoders))...)
}

func (a *Audio) normalize() error {
	a.Codec = strings.ToLower(a.Codec)
	for name, encoder := range AudioEncoders {
		if a.Codec == encoder {
			a.Codec = name
		}
	}
	a.Map = AudioMap(strings.Join(words(string(a.Map)), ","))
	switch _, err := a.Map.Groups(); {
	case err != nil:
		return err
	case a.Map != "" && (a.Tracks != "" || a.Codec == NoAudio):
		return errors.New("`recipe.audio.map` says which audio to keep; leave out `recipe.audio.tracks` and `recipe.audio.codec` none")
	case a.Channels < 0 || a.Channels > 8:
		return errors.New("`recipe.audio.channels` runs from 1 to 8")
	case a.Bitrate != 0 && a.Bitrate < 1000:
		return fmt.Errorf("`recipe.audio.bitrate` counts bits a second, and %d is too few; write it like 128k", a.Bitrate)
	case (a.Codec == CopyAudio || a.Codec == NoAudio) && (a.Bitrate != 0 || a.Channels != 0):
		return fmt.Errorf("`recipe.audio.codec` %s encodes no audio; leave out `recipe.audio.bitrate` and `recipe.audio.channels`, or name a codec", a.Codec)
	}
	return cmp.Or(oneOf("Headroom", "audio codec", a.Codec, AudioCodecs()), a.normalizeChoice(), a.normalizeLoudness())
}

func (a *Audio) normalizeChoice() error {
	languages := words(a.Prefer)
	for _, code := range languages {
		if BaseLanguage(code) == "" {
			return fmt.Errorf("`recipe.audio.prefer`: %q is no language; give codes in order of preference, such as eng,fra", code)
		}
	}
	switch a.Prefer = strings.Join(languages, ","); {
	case a.Prefer != "" && (a.Tracks != "" && !strings.EqualFold(string(a.Tracks), "all") || a.Map != ""):
		return errors.New("`recipe.audio.prefer` says which audio to keep; leave out `recipe.audio.tracks` and `recipe.audio.map`")
	case (a.Codec == NoAudio || a.Tracks == NoTracks) && (a.Prefer != "" || a.Stereo || a.Loudness != nil):
		return errors.New("no audio is kept; leave out `recipe.audio.prefer`, `recipe.audio.stereo` and `recipe.audio.loudness`, or keep some")
	case a.Stereo && a.Channels > 0 && a.Channels <= 2:
		return errors.New("`recipe.audio.stereo` adds to surround tracks, and `recipe.audio.channels` leaves none; give only one of them")
	}
	return nil
}

// usualPeak is the limit of EBU R128, in dBTP.
const usualPeak = -1

// PeakLimit is the highest true peak, in dBTP, of a track that is brought to a loudness.
func (a Audio) PeakLimit() float64 {
	if a.TruePeak == nil {
		return usualPeak
	}
	return *a.TruePeak
}

func (a *Audio) normalizeLoudness() error {
	within := func(value, low, high float64) bool { return low <= value && value <= high }
	switch {
	case a.Loudness == nil && a.TruePeak != nil:
		return errors.New("`recipe.audio.truePeak` goes with `recipe.audio.loudness`; give that too, such as -16")
	case a.Loudness == nil:
	case !within(*a.Loudness, -70, -5):
		return errors.New("`recipe.audio.loudness` runs from -70 to -5 LUFS; give -16 for the web, or -23 for broadcast")
	case !within(a.PeakLimit(), -9, 0):
		return errors.New("`recipe.audio.truePeak` runs from -9 to 0 dBTP; give -1 or -2")
	case a.Codec == CopyAudio:
		return errors.New("`recipe.audio.loudness` has to encode the audio; leave out `recipe.audio.codec` copy")
	case a.PeakLimit() == usualPeak:
		a.TruePeak = nil
	}
	return nil
}

// Rate is about the bitrate of a track that is encoded with a codec: the one asked for, or else the encoder's own.
func (a Audio) Rate(codec string, channels, sampleRate int) int64 {
	channels = cmp.Or(a.Channels, channels)
	if bits := map[string]int{"pcm_s16le": 16, "pcm_s24le": 24, "flac": 9, "alac": 9}[codec]; bits > 0 {
		return int64(bits * channels * sampleRate)
	}
	return cmp.Or(a.Bitrate, int64(channels*cmp.Or(map[string]int{"opus": 48_000, "ac3": 96_000, "eac3": 96_000}[codec], 64_000)))
}
