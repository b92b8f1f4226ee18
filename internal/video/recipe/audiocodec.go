package recipe

import (
	"math"
	"slices"
	"strings"

	"headroom/internal/video/media"
)

// standardLayouts are, for each codec, the layouts that every decoder of it knows, from the fewest channels to the most.
// ffmpeg's AAC encoder takes others, and signals them in a way that few players read, ffmpeg 5.1 not among them.
var standardLayouts = map[string]string{
	"aac":    "mono stereo 3.0 4.0 5.0 5.1 7.1",
	"opus":   "mono stereo 3.0 quad 5.0 5.1 6.1 7.1",
	"vorbis": "mono stereo 3.0 quad 5.0 5.1 6.1 7.1",
	"mp3":    "mono stereo",
	"ac3":    "mono stereo 3.0 2.1 3.0(back) quad(side) 4.0 3.1 5.0(side) 4.1 5.1(side)",
	"eac3":   "mono stereo 3.0 2.1 3.0(back) quad(side) 4.0 3.1 5.0(side) 4.1 5.1(side)",
	"flac":   "mono stereo 3.0 quad 5.0(side) 5.1(side) 6.1 7.1",
	"alac":   "mono stereo 3.0 4.0 5.0 5.1 6.1(back) 7.1(wide)",
}

// StandardLayouts lists those that a codec signals by itself. PCM signals none, so it has those that players agree on.
func StandardLayouts(codec string) (list []media.Layout) {
	names := standardLayouts[codec]
	if IsPCM(codec) {
		names = "mono stereo 5.1 7.1"
	}
	for name := range strings.FieldsSeq(names) {
		list = append(list, media.NamedLayout(name))
	}
	return list
}

// Layouts lists those that a codec can have in the container, for audio that has a layout of its own.
func (c *Container) Layouts(codec string, own media.Layout) []media.Layout {
	list := StandardLayouts(codec)
	// QuickTime has a box for the layout of PCM. FLAC names any other in a comment, which ffmpeg writes in Matroska only.
	if IsPCM(codec) && c.Name == "mov" {
		list = slices.Concat(StandardLayouts("flac"), list)
		if own.Placed() {
			list = slices.Insert(list, 0, own.Sorted())
		}
	} else if codec == "flac" && c.Name == "mkv" && len(own) <= 8 && own.FitsWave() {
		list = slices.Insert(list, 0, own.Sorted())
	}
	return list
}

// IsPCM reports whether an audio codec is plain samples.
func IsPCM(codec string) bool { return strings.HasPrefix(codec, "pcm_") }

// Lossless reports whether an audio codec that Headroom encodes keeps every sample.
func Lossless(codec string) bool { return IsPCM(codec) || codec == "flac" || codec == "alac" }

// MostBitrate is the most bits a second that an audio codec can spend on a track.
func MostBitrate(codec string, channels, sampleRate int) int64 {
	switch codec {
	case "aac": // 6144 bits a channel in a frame of 1024 samples
		return int64(6 * channels * min(sampleRate, 96_000))
	case "opus":
		return int64(256_000 * channels)
	case "vorbis":
		return int64(240_000 * channels)
	case "mp3":
		if sampleRate < 32_000 {
			return 160_000
		}
		return 320_000
	case "ac3":
		return 640_000
	case "eac3":
		return int64(128 * min(max(sampleRate, 32_000), 48_000))
	}
	return math.MaxInt64
}
