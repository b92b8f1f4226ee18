package ffmpeg

import (
	"slices"

	"headroom/internal/video/media"
	"headroom/internal/video/mp4"
)

// readTables takes the census of an MP4 or MOV from its sample tables, without reading the samples.
// It fails where they may not tell what ffmpeg will see.
func readTables(c *census, movie *mp4.File, size int64) error {
	// Cover art is a stream to ffmpeg, but no track.
	tracks := slices.DeleteFunc(slices.Clone(c.header.Streams), func(s probeStream) bool { return s.kind() == media.CoverArt })
	if !c.header.iso() || len(tracks) != movie.Tracks() {
		return mp4.ErrUnsupported
	}
	cutShort := false
	for track, s := range tracks {
		switch kind := s.kind(); {
		case kind == media.Data || kind == media.Derived:
			continue
		case kind == media.OtherVideo && s.Samples != movie.Samples(track):
			return mp4.ErrUnsupported
		case kind == media.OtherVideo && s.Samples > media.MaxFrames:
			return errTooLong
		case kind == media.OtherVideo:
			// Growing a list of a million frames would take twice its size.
			c.tallies[s.Index] = &tally{kind: kind, end: media.NoTimestamp, index: media.Index{Frames: make([]media.Frame, 0, s.Samples)}}
		}
		err := movie.Packets(track, func(p media.Packet, end int64) {
			if cutShort = cutShort || end > size; end <= size {
				_ = c.add(packet{Packet: p, kind: s.kind(), stream: s.Index}) // its only error is ruled out above
			}
		})
		if err != nil {
			return err
		}
	}
	if cutShort {
		c.noteDamage(c.reached, "the file stops before the end that its index gives")
	}
	return nil
}
