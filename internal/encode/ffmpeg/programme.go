package ffmpeg

import (
	"slices"
	"time"

	"headroom/internal/video/media"
)

// programme is one of the services that share a transport stream. Each may have a clock of its own.
type programme struct {
	Streams []probeStream
}

func (p programme) has(stream int) bool {
	return slices.ContainsFunc(p.Streams, func(s probeStream) bool { return s.Index == stream })
}

func (p programme) hasKind(kind media.Kind) bool {
	return slices.ContainsFunc(p.Streams, func(s probeStream) bool { return s.kind() == kind })
}

// elsewhere reports whether a stream belongs to another programme than the video's, and not to that too.
// Some muxers give a video and its audio a programme each, so one without video counts only if the video has audio of its own.
func (h *header) elsewhere(video *probeStream, stream int) bool {
	var listed, heard, other, seen bool
	for _, p := range h.Programs {
		switch ours := p.has(video.Index); {
		case ours && p.has(stream):
			return false
		case ours:
			listed, heard = true, heard || p.hasKind(media.Audio)
		case p.has(stream):
			other, seen = true, seen || p.hasKind(media.OtherVideo)
		}
	}
	return listed && other && (heard || seen)
}

// programmeStart is when the video's programme starts, in a file that has others.
func (h *header) programmeStart(video *probeStream) (_ time.Duration, ok bool) {
	var starts []time.Duration
	for _, s := range h.Streams {
		start, err := time.ParseDuration(s.Start + "s")
		if h.elsewhere(video, s.Index) {
			ok = true
		} else if err == nil && (s.Index == video.Index || s.kind() == media.Audio) {
			starts = append(starts, start)
		}
	}
	if len(starts) == 0 {
		return 0, false
	}
	return slices.Min(starts), ok
}
