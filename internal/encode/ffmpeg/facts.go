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
	facts := rule.Header{
		Codec: s.Codec, Width: v.Width, Height: v.Height, FrameRate: v.FrameRate.Float(), HDR: v.Colour.HighDynamicRange(), Interlaced: v.Interlaced(),
	}
	facts.Duration, _ = time.ParseDuration(s.header.Format.Duration + "s")
	for _, stream := range s.header.Streams {
		if stream.Index == v.Stream && stream.AverageRate.Known() { // a variable rate is otherwise given as its finest step
			facts.FrameRate = stream.AverageRate.Float()
		} else if stream.kind() == media.Audio {
			rate, _ := strconv.ParseInt(cmp.Or(stream.Bitrate, stream.Tags["BPS"], stream.Tags["BPS-eng"]), 10, 32) // mkvmerge writes the tags
			facts.OtherBitrate += rate
			facts.Languages = append(facts.Languages, recipe.BaseLanguage(cmp.Or(stream.labels().Language, "und")))
		}
	}
	return facts
}

// Brief is s without the kilobytes that only planning needs.
func (s Summary) Brief() Summary {
	s.header = nil
	return s
}
