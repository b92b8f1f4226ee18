package transcode

import (
	"context"
	"fmt"
	"slices"
	"time"

	"headroom/internal/codec"
	"headroom/internal/ffmpeg"
	"headroom/internal/plan"
	"headroom/internal/pool"
	"headroom/internal/store"
)

// rendition is the one that a single file is made of.
const rendition = 0

// chunk is the state of one task's output.
type chunk struct {
	rate    codec.Rate
	receipt store.Receipt
	// fresh says that this run encoded it.
	fresh bool
}

func (j *job) chunkKey(i int) string {
	return j.Plan.ChunkKey(j.Plan.Tasks[i], rendition, j.chunks[i].rate)
}

func (j *job) chunkCommand(i, attempt int) ffmpeg.Command {
	return j.commands.Chunk(j.Plan.Tasks[i], rendition, j.chunks[i].rate, attempt, j.draftPath(j.chunkKey(i)))
}

// submit puts on the pool whatever the store lacks. Sound goes first, because it cannot be split.
func (j *job) submit(ctx context.Context) *pool.Batch {
	var tasks []pool.Task
	for _, track := range j.Plan.Tracks {
		if !track.Sound() {
			continue
		}
		if _, stored := j.store.Receipt(j.Plan.SoundKey(track)); !stored {
			tasks = append(tasks, pool.Task{Run: func(ctx context.Context, w *pool.Worker) error { return j.encodeSound(ctx, w, track) }})
		}
	}
	j.Reused = 0
	missing := j.Frames
	for _, i := range j.Plan.Schedule() {
		c, task := &j.chunks[i], j.Plan.Tasks[i]
		var stored bool
		if c.receipt, stored = j.store.Receipt(j.chunkKey(i)); stored {
			if missing -= task.Frames; !c.fresh {
				j.Reused++
			}
			continue
		}
		c.fresh = true
		tasks = append(tasks, pool.Task{Memory: j.Plan.Memory, Borrows: task.Borrows,
			Run: func(ctx context.Context, w *pool.Worker) error { return j.encodeChunk(ctx, w, i) }})
	}
	j.meter.expect(missing)
	return j.run.pool.Submit(ctx, tasks)
}

func (j *job) encodeSound(ctx context.Context, w *pool.Worker, track plan.Track) error {
	key := j.Plan.SoundKey(track)
	if err := j.commands.Sound(track, j.draftPath(key)).Run(ctx, w, nil); err != nil {
		return fmt.Errorf("encoding the sound of stream %d: %w", track.Stream, err)
	}
	return j.store.Accept(key, store.Receipt{})
}

// encodeChunk stores a chunk only once it holds the plan's frames: ffmpeg exits 0 after an empty one.
// Where a seek gives the wrong frames, it tries again from further back.
func (j *job) encodeChunk(ctx context.Context, w *pool.Worker, i int) error {
	task := j.Plan.Tasks[i]
	for attempt := 0; ; attempt++ {
		var listing ffmpeg.Listing
		counted := 0
		err := listing.Follow(ctx, j.chunkCommand(i, attempt), w, j.draftPath(j.chunkKey(i)+".packets"), func() {
			if counted == 0 {
				w.Confine() // until its first packet, the encoder may still be starting threads
			}
			j.meter.advance(listing.Packets() - counted)
			counted = listing.Packets()
		})
		times := listing.Times()
		if err == nil {
			err = compareTimes(j.Plan, task.First, task.Frames, times, chunkSlack)
		}
		if err == nil {
			j.chunks[i].receipt = store.Receipt{Payload: listing.Payload, Header: listing.Header, Damaged: listing.Damaged}
			return j.store.Accept(j.chunkKey(i), j.chunks[i].receipt)
		}
		j.meter.advance(-counted)
		if attempt == len(task.Seeks) || ctx.Err() != nil {
			return fmt.Errorf("encoding %s: %w", j.span(task), err)
		}
	}
}

// joinable reports whether all chunks share their parameter sets. With differing ones, every count
// would be right and the pictures corrupt.
func (j *job) joinable() bool {
	return !slices.ContainsFunc(j.chunks, func(c chunk) bool { return c.receipt.Header != j.chunks[0].receipt.Header })
}

func (j *job) span(t plan.Task) string {
	return clock(j.Plan.At(t.First)) + " to " + clock(j.Plan.At(t.First+t.Frames))
}

func clock(d time.Duration) string { return d.Round(time.Millisecond).String() }
