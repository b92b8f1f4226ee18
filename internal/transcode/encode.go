package transcode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"headroom/internal/codec"
	"headroom/internal/ffmpeg"
	"headroom/internal/media"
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

// submit puts on the pool whatever the store lacks. Sound goes first, because it cannot be split.
func (j *job) submit(ctx context.Context) *pool.Batch {
	var tasks []pool.Task
	for i, track := range j.Plan.Tracks {
		if !track.Apart() {
			continue
		}
		var stored bool
		if j.tracks[i], stored = j.store.Receipt(j.Plan.TrackKey(track)); !stored {
			tasks = append(tasks, pool.Task{Run: func(ctx context.Context, w *pool.Worker) error { return j.makeTrack(ctx, w, i) }})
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
	if err := j.checkDamage(j.firstDamage(), j.Plan.Source); err != nil { // as an earlier run found it
		tasks = []pool.Task{{Run: func(context.Context, *pool.Worker) error { return err }}}
	}
	return j.run.pool.Submit(ctx, tasks)
}

func (j *job) makeTrack(ctx context.Context, w *pool.Worker, i int) error {
	track, receipt := j.Plan.Tracks[i], &j.tracks[i]
	key, what := j.Plan.TrackKey(track), fmt.Sprintf("converting stream %d (%s)", j.Plan.Source.Number(track.Stream), track.Kind)
	err := j.persist(ctx, w, what, func() error {
		log, err := j.commands.Track(track, j.draftPath(key)).Log(ctx, w, nil)
		if err == nil {
			receipt.Damage, err = j.soundDamage(ctx, w, track, ffmpeg.Complaint(log))
		}
		return err
	})
	if err == nil {
		err = j.store.Accept(key, *receipt)
	}
	if err != nil {
		return j.blameDisk(fmt.Errorf("%s: %w", what, err), j.store.Root())
	}
	return j.checkDamage(receipt.Damage, j.Plan.Source)
}

func (j *job) encodeChunk(ctx context.Context, w *pool.Worker, i int) error {
	c, key := &j.chunks[i], j.chunkKey(i)
	listing, damage, err := j.encodeTask(ctx, w, j.Plan.Tasks[i], c.rate, key)
	if err != nil {
		return err
	}
	c.receipt = store.Receipt{Payload: listing.Payload, Header: listing.Header, Damage: damage}
	if err := j.store.Accept(key, c.receipt); err != nil {
		return j.blameDisk(err, j.store.Root())
	}
	return j.checkDamage(damage, j.Plan.Source)
}

// encodeTask writes the draft of a key, and checks that it holds the plan's frames: ffmpeg exits 0 after
// an empty one. Where a seek gives the wrong frames, it tries again from further back.
func (j *job) encodeTask(ctx context.Context, w *pool.Worker, task plan.Task, rate codec.Rate, key string) (listing ffmpeg.Listing, damage *media.Damage, err error) {
	what := "encoding " + j.span(task)
	for seek := 0; ; seek++ {
		command := j.commands.Chunk(task, rendition, rate, seek, j.draftPath(key))
		err = j.persist(ctx, w, what, func() (err error) {
			listing, err = j.follow(ctx, w, command, key)
			if err == nil {
				err = compareTimes(j.Plan, task.First, task.Frames, listing.Times(), chunkSlack)
			}
			if err != nil {
				j.meter.advance(-listing.Packets())
			}
			return err
		})
		if err = j.blameDisk(err, j.store.Root()); errors.Is(err, errDiskFull) {
			return listing, nil, err
		}
		if damage == nil && (err == nil || errors.As(err, new(*mismatch))) {
			var errDamage error
			if damage, errDamage = j.pictureDamage(ctx, w, task, listing.Complaint); errDamage != nil {
				return listing, nil, fmt.Errorf("looking for damage from %s: %w", j.span(task), errDamage)
			}
		}
		switch refused := j.checkDamage(damage, j.Plan.Source); {
		case err == nil:
			return listing, damage, nil
		case refused != nil:
			return listing, nil, refused
		case seek == len(task.Seeks) || ctx.Err() != nil || errors.Is(err, pool.ErrCrowded) || errors.As(err, new(persistent)):
			return listing, nil, fmt.Errorf("%s: %w", what, err)
		}
	}
}

// follow runs a chunk's command, and moves the meter as its frames come out.
func (j *job) follow(ctx context.Context, w *pool.Worker, command ffmpeg.Command, key string) (listing ffmpeg.Listing, err error) {
	counted := 0
	err = listing.Follow(ctx, command, w, j.draftPath(key+".packets"), func() {
		if counted == 0 {
			w.Confine() // until its first packet, the encoder may still be starting threads
		}
		j.meter.advance(listing.Packets() - counted)
		counted = listing.Packets()
	})
	return listing, err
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
