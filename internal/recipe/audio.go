package recipe

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The values of Audio.Codec that name no codec.
const (
	// CopyAudio refuses a source whose sound the container cannot carry as it is.
	CopyAudio = "copy"
	// NoAudio leaves all sound out.
	NoAudio = "none"
)

// Audio is what to do with every sound track. By default each is copied if the container can carry it.
type Audio struct {
	Codec string `json:"codec,omitempty"`
	// Bitrate is in bits a second, for each track.
	Bitrate  int64 `json:"bitrate,omitempty"`
	Channels int   `json:"channels,omitempty"`
}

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
	switch {
	case a.Channels < 0 || a.Channels > 8:
		return errors.New("--audio-channels runs from 1 to 8")
	case a.Bitrate != 0 && a.Bitrate < 1000:
		return fmt.Errorf("--audio-bitrate counts bits a second, and %d is too few; write it like 128k", a.Bitrate)
	case (a.Codec == CopyAudio || a.Codec == NoAudio) && (a.Bitrate != 0 || a.Channels != 0):
		return fmt.Errorf("--audio-codec %s encodes no sound; leave out --audio-bitrate and --audio-channels, or name a codec", a.Codec)
	}
	return oneOf("Headroom", "audio codec", a.Codec, AudioCodecs())
}
