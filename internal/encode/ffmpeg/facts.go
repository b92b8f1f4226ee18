package ffmpeg

import (
	"cmp"
	"strconv"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
	"headroom/internal/video/rule"
)

// Facts are what rules may ask of a header that ProbeHeader has read.
func (s Summary) Facts() rule.Header {
	v := s.Video
	facts := rule.Header{Codec: s.Codec, Width: v.Width, Height: v.Height, HDR: v.Colour.HighDynamicRange(), Interlaced: v.Interlaced()}
	facts.Duration, _ = time.ParseDuration(s.header.Format.Duration + "s")
	for _, stream := range s.header.Streams {
		if stream.Index == v.Stream {
			facts.FrameRate = stream.usualRate()
		} else if stream.kind() == media.Audio {
			rate, _ := strconv.ParseInt(cmp.Or(stream.Bitrate, stream.Tags["BPS"], stream.Tags["BPS-eng"]), 10, 32) // mkvmerge writes the tags
			facts.OtherBitrate += rate
			facts.Languages = append(facts.Languages, recipe.BaseLanguage(cmp.Or(stream.labels().Language, "und")))
		}
	}
	return facts
}

// usualRate is the nominal frame rate, unless frames come clearly less often on average. It is 0 where ffprobe
// has only a clock's tick to give, such as QuickTime's 600 or Matroska's 1000.
func (s probeStream) usualRate() float64 {
	rate := s.FrameRate.Float()
	if average := s.AverageRate.Float(); s.AverageRate.Known() && (!s.FrameRate.Known() || average < 0.98*rate) {
		rate = average
	}
	if rate >= 600 {
		return 0
	}
	return rate
}

// Brief is s without the kilobytes that only planning needs.
func (s Summary) Brief() Summary {
	s.header = nil
	return s
}
