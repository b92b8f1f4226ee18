package plan

import (
	"strings"
	"time"

	"headroom/internal/media"
)

// seeks lists where to start decoding for a frame: at its keyframe, or else at the one before, since
// with intra refresh a keyframe only begins the recovery of the picture. The file's first keyframe
// is never listed, because FLV gives nothing after a seek to it.
func seeks(source media.Source, index *media.Index, frame int) []time.Duration {
	var times []time.Duration
	nearest := index.KeyframeFor(frame)
	for k := nearest; k > 0 && k >= nearest-1; k-- {
		times = append(times, seekTime(source, index.Keyframes[k]))
	}
	return times
}

func seekTime(source media.Source, key media.Keyframe) time.Duration {
	base := source.Video.TimeBase
	switch {
	case strings.HasPrefix(source.Format, "mov") || source.Format == "nut":
		return base.Duration(key.PTS) + time.Microsecond
	case strings.HasPrefix(source.Format, "matroska") && source.Video.Reordered:
		// ffmpeg aims 3/23 s early where frames are reordered, and would decode a GOP for nothing.
		return base.Duration(key.PTS) + 131*time.Millisecond
	default:
		// MPEG-TS and others seek by decoding time, and would overshoot the keyframe's own.
		return base.Duration(key.DTS)
	}
}
