package relay

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"
)

// Extent is the bytes from one offset up to another.
type Extent struct{ From, To int64 }

// WithHoles is a path for a file that has been added, with zeros in place of the extents that are worth a request to skip.
func (r *Relay) WithHoles(path string, holes []Extent) string {
	holes = slices.DeleteFunc(holes, func(h Extent) bool { return h.To-h.From < blockSize/2 })
	if len(holes) == 0 {
		return path
	}
	slices.SortFunc(holes, func(a, b Extent) int { return cmp.Compare(a.From, b.From) })
	holes = slices.Compact(holes)
	url, _ := URL(path)
	sparse := r.find(url).File
	whole := sparse.Copy
	sparse.Copy = func(ctx context.Context, w io.Writer, from, length int64) error {
		return copyAround(ctx, w, whole, Extent{from, from + length}, holes)
	}
	return r.Add(sparse)
}

// copyAround writes an extent, with zeros for the holes in it. It fetches the parts between them side by side.
func copyAround(ctx context.Context, w io.Writer, fetch func(context.Context, io.Writer, int64, int64) error, want Extent, holes []Extent) error {
	data := make([]byte, want.To-want.From)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	next := sort.Search(len(holes), func(i int) bool { return holes[i].To > want.From })
	for at := want.From; at < want.To; next++ {
		hole := Extent{want.To, want.To}
		if next < len(holes) {
			hole = holes[next]
		}
		if from, to := at, min(hole.From, want.To); from < to {
			group.Go(func() error { return fetch(ctx, &filling{data[from-want.From : to-want.From]}, from, to-from) })
		}
		at = max(at, hole.To)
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
