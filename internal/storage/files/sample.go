package files

import (
	"context"
	"fmt"
	"io"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"
)

// Places is the number of places at which a file is sampled.
type Places int64

// Few are for what is read over a network, or on every run for each of very many files.
const (
	Few  Places = 16
	Many Places = 64
)

const sampleBlock = 4 << 10

// Covers reports whether a file of this size is hashed whole, which costs about as much as the seeks would.
func (p Places) Covers(size int64) bool { return size <= int64(p)*(128<<10) }

// Sample hashes a file's first and last bytes, and blocks at even steps between. Stamps hold the result, so it is a stored format.
func Sample(content io.ReaderAt, size int64, places Places) (string, error) {
	count, block := int64(places), int64(sampleBlock)
	if places.Covers(size) {
		count, block = 1, size
	}
	data := make([]byte, count*block)
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error {
			_, err := io.ReadFull(io.NewSectionReader(content, (size-block)*i/max(1, count-1), block), data[i*block:][:block])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	return fmt.Sprintf("%016x", xxhash.Sum64(data)), nil
}

// Sample is the function of that name for a source, wherever it lies.
func (s *System) Sample(ctx context.Context, name string) (string, error) {
	if err := s.bounds.Check(name); err != nil {
		return "", err
	}
	c, err := open(ctx, s.Backend(name), name)
	if err != nil {
		return "", err
	}
	defer c.close()
	if c.Info == nil {
		return Sample(c, c.Size(), Few)
	}
	return Sample(c, c.Size(), Many)
}
