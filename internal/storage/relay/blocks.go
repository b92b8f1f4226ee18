package relay

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	blockSize = 32 << 10
	// cachedBlocks hold the header of a film of several hours, which every chunk's ffmpeg reads.
	cachedBlocks = 16 << 20 / blockSize
	// longestFetch is what one reader holds at most.
	longestFetch = 4 << 20
	// opening is how much of a run of reads is cached at first sight. The rest is, once it is read again.
	opening = 512 << 10
)

type blockKey struct {
	file   *File
	number int64
}

// blockCache keeps the blocks that are read again and again, and lets those pass that are read once.
type blockCache struct {
	mu     sync.Mutex
	blocks *simplelru.LRU[blockKey, []byte]
	seen   *simplelru.LRU[blockKey, struct{}]
}

func newBlockCache() *blockCache {
	// The only error is for a size below one.
	blocks, _ := simplelru.NewLRU[blockKey, []byte](cachedBlocks, nil)
	seen, _ := simplelru.NewLRU[blockKey, struct{}](32*cachedBlocks, nil)
	return &blockCache{blocks: blocks, seen: seen}
}

func (c *blockCache) get(key blockKey) ([]byte, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.blocks.Get(key)
}

func (c *blockCache) offer(key blockKey, block []byte, early bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if early || c.seen.Contains(key) {
		c.blocks.Add(key, slices.Clone(block))
	}
	c.seen.Add(key, struct{}{})
}

// blockReader reads a remote file for one reader. It fetches an eighth of what has been read in a row,
// so that requests are few and little is fetched in vain.
type blockReader struct {
	ctx    context.Context
	file   *File
	cache  *blockCache
	failed func(error)

	// held are the bytes from the offset at. The current run of reads began at start.
	held      []byte
	at, start int64
	fetched   bytes.Buffer
}

func (r *blockReader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		if offset >= r.file.Size {
			return n, io.EOF
		}
		if offset < r.at || offset >= r.at+int64(len(r.held)) {
			if err := r.load(offset / blockSize); err != nil {
				r.failed(err)
				return n, err
			}
		}
		copied := copy(p[n:], r.held[offset-r.at:])
		n, offset = n+copied, offset+int64(copied)
	}
	return n, nil
}

func (r *blockReader) load(number int64) error {
	from := number * blockSize
	if from != r.at+int64(len(r.held)) {
		r.start = from
	}
	var cached bool
	r.at = from
	if r.held, cached = r.cache.get(blockKey{r.file, number}); cached {
		return nil
	}
	length := min(max(blockSize, (from-r.start)/8/blockSize*blockSize), longestFetch, r.file.Size-from)
	r.fetched.Reset()
	if err := r.file.Copy(r.ctx, &r.fetched, from, length); err != nil {
		return err
	}
	if int64(r.fetched.Len()) != length {
		return io.ErrUnexpectedEOF
	}
	r.held = r.fetched.Bytes()
	for block := range slices.Chunk(r.held, blockSize) {
		r.cache.offer(blockKey{r.file, number}, block, number*blockSize-r.start < opening)
		number++
	}
	return nil
}
