package ffmpeg

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sync/errgroup"

	"headroom/internal/media"
	"headroom/internal/mp4"
)

// extent is the bytes from one offset up to another.
type extent struct{ from, to int64 }

// WithoutVideo is a path for reading a source's other tracks. Over a network, ffmpeg reads through the
// pictures between two packets of sound rather than seek, which would fetch a whole master for its sound.
// So where the sample tables of a remote file say which bytes are pictures, the relay sends zeros for them.
func (t Tool) WithoutVideo(ctx context.Context, path string, source media.Source) string {
	url, remote := strings.CutPrefix(path, remoteMark)
	if !remote || !strings.HasPrefix(source.Format, "mov") {
		return path
	}
	content, size, _, _ := t.open(ctx, path) // a remote file needs no opening
	movie, err := mp4.Open(content, size)
	if err != nil {
		return path
	}
	holes := pictureExtents(movie, source)
	if len(holes) == 0 {
		return path
	}
	sparse := t.Relay.find(url).Remote
	whole := sparse.Copy
	sparse.Copy = func(ctx context.Context, w io.Writer, from, length int64) error {
		return copyAround(ctx, w, whole, extent{from, from + length}, holes)
	}
	return t.Relay.Add(sparse)
}

// pictureExtents lists the runs of the video's samples that are worth a request to skip, in order.
func pictureExtents(movie *mp4.File, source media.Source) (holes []extent) {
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
		case len(holes) > 0 && holes[len(holes)-1].to == from:
			holes[len(holes)-1].to = end
		default:
			holes = append(holes, extent{from, end})
		}
		packets, bytes = packets+1, bytes+int64(p.Size)
	}) != nil {
		return nil
	}
	holes = slices.DeleteFunc(holes, func(h extent) bool { return h.to-h.from < blockSize/2 })
	slices.SortFunc(holes, func(a, b extent) int { return cmp.Compare(a.from, b.from) })
	return slices.Compact(holes)
}

// copyAround writes an extent, with zeros for the holes in it. It fetches the parts between them side by side.
func copyAround(ctx context.Context, w io.Writer, fetch func(context.Context, io.Writer, int64, int64) error, want extent, holes []extent) error {
	data := make([]byte, want.to-want.from)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	next := sort.Search(len(holes), func(i int) bool { return holes[i].to > want.from })
	for at := want.from; at < want.to; next++ {
		hole := extent{want.to, want.to}
		if next < len(holes) {
			hole = holes[next]
		}
		if from, to := at, min(hole.from, want.to); from < to {
			group.Go(func() error { return fetch(ctx, &filling{data[from-want.from : to-want.from]}, from, to-from) })
		}
		at = max(at, hole.to)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

type filling struct{ rest []byte }

func (f *filling) Write(p []byte) (int, error) {
	n := copy(f.rest, p)
	if f.rest = f.rest[n:]; n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}
