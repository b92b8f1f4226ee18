package verify

import (
	"math"
	"slices"
	"strings"
	"time"

	"headroom/internal/video/media"
)

// Levels, as the mean square of samples whose peak is 1.
const (
	faintLevel   = 1e-6   // -60 dB: audio this loud must not vanish
	audibleLevel = 3e-5   // -45 dB: audio this loud must keep its wave
	loudLevel    = 2.5e-3 // -26 dB: no codec adds noise this loud to silence
)

// ampleBitrate, in bits a second for each channel, lets a codec serve a quiet channel beside a loud one.
const ampleBitrate = 56_000

// coding is what an honest encoder keeps of a track, given its codec and its bitrate.
type coding struct {
	// bitrate is in bits a second for each channel, and bandwidth the frequency up to which that keeps the loudness.
	bitrate, bandwidth float64
	// faint and audible are the levels above which audio must not vanish, and must keep its wave.
	faint, audible float64
	// A channel that is so many times quieter than the loudest may lose its wave (masking), may vanish (silencing),
	// or may gain that much from its neighbours (leaking).
	masking, silencing, leaking float64
	// gain is how many times louder or quieter the output may be.
	gain float64
	// peak is where samples are clipped before they are compared.
	peak float64
}

// codingOf gives the limits for a track of some length that was made of the source's own.
func codingOf(own, got media.Track, length time.Duration) coding {
	c := coding{faint: faintLevel, audible: audibleLevel, masking: 300, silencing: 1e4, leaking: 30, gain: 3, peak: 1}
	c.bitrate = float64(8*got.Bytes) / max(length.Seconds(), 0.001) / float64(got.Channels)
	// ffmpeg's AAC is the narrowest in use. It keeps a fifth of its bitrate, in hertz.
	c.bandwidth = min(c.bitrate/5.5, 14_000)
	switch {
	case lossless(got.Codec):
		c.bandwidth, c.faint, c.audible, c.masking, c.silencing, c.leaking = 20_000, 1e-8, faintLevel, math.Inf(1), math.Inf(1), 1e4
	case c.bitrate >= ampleBitrate:
		c.masking, c.silencing = 1e4, math.Inf(1)
	case c.bitrate < 14_000 && got.Codec == "opus" && got.Channels > 1:
		c.gain = 6 // it narrows the stereo image
	}
	// A downmix may or may not be turned down so that it cannot clip, the further the more channels it adds up.
	if own.Channels > got.Channels {
		c.gain, c.peak = max(16, float64(own.Channels*own.Channels)/float64(got.Channels)), 16
	} else if own.Channels == 1 && got.Channels > 1 {
		c.gain = 4 // one channel is copied to two, at its level or 3 dB down
	}
	return c
}

func lossless(codec string) bool {
	if strings.HasPrefix(codec, "pcm_") {
		return !strings.HasSuffix(codec, "8") && !strings.HasSuffix(codec, "law")
	}
	return slices.Contains([]string{"flac", "alac", "truehd", "mlp", "wavpack", "tta"}, codec)
}
