package ffmpeg

import (
	"context"
	"slices"
	"strings"

	"headroom/internal/storage/relay"
	"headroom/internal/video/media"
	"headroom/internal/video/mp4"
)

// WithoutVideo is a path for reading a source's other tracks. Over a network, ffmpeg reads through the
// pictures between two packets of audio rather than seek, which would fetch a whole master for its audio.
// So where the sample tables of a remote file say which bytes are pictures, the relay sends zeros for them.
func (t Tool) WithoutVideo(ctx context.Context, path string, source media.Source) string {
	if _, remote := relay.URL(path); !remote || !strings.HasPrefix(source.Format, "mov") {
		return path
	}
	movie, err := mp4.Open(t.Relay.Open(ctx, path))
	if err != nil {
		return path
	}
	return t.Relay.WithHoles(path, pictureExtents(movie, source))
}

// pictureExtents lists the runs of the video's samples.
func pictureExtents(movie *mp4.File, source media.Source) (holes []relay.Extent) {
	track, tracks := source.Video.Stream, 1
	for _, other := range source.Tracks {
		if other.Kind != media.CoverArt {
			tracks++
		} else if other.Stream < source.Video.Stream {
			track--
		}
	}
	// ffmpeg decodes the first pictures of whatever it opens: one or two of these codecs, and up to 5 MB of others.
	const probed = 6 << 20
	intra := slices.Contains([]string{"prores", "dnxhd", "cfhd", "v210", "rawvideo", "mjpeg"}, source.Video.Codec)
	var packets, bytes int64
	if tracks != movie.Tracks() || movie.Packets(track, func(p media.Packet, end int64) {
		switch from := end - int64(p.Size); {
		case bytes < probed && (!intra || packets < 2):
		case len(holes) > 0 && holes[len(holes)-1].To == from:
			holes[len(holes)-1].To = end
		default:
			holes = append(holes, relay.Extent{From: from, To: end})
		}
		packets, bytes = packets+1, bytes+int64(p.Size)
	}) != nil {
		return nil
	}
	return holes
}
