package ffmpeg

import "headroom/internal/video/media"

// Contents are the tracks and the tags in a header that ProbeHeader has read. It has nothing that only the packets tell.
func (s Summary) Contents() (media.Source, error) {
	main, err := s.header.video(&s.Video.Stream, func(probeStream) bool { return true })
	if err != nil {
		return media.Source{}, err
	}
	return s.header.source(main, nil)
}
