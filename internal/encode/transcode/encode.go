package transcode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"headroom/internal/encode/team"
	"headroom/internal/machine/pool"
	"headroom/internal/storage/store"
	"headroom/internal/video/plan"
)

// encode returns once the store holds every chunk, and every track that is made apart.
func (j *job) encode(ctx context.Context) error {
	return j.orReplan(ctx, func(ctx context.Context) error {
		if j.team != nil { // the machine that joins has every receipt, and proves the seams
			return j.take(ctx, j.makeChunks)
		}
		return j.take(ctx, j.makeChunks, j.proveSeams, j.settleBudget)
	})
}

func (j *job) makeChunks(ctx context.Context) error {
	switch {
	case j.Plan.Budgeted():
		return j.meetBudget(ctx)
	case j.learns():
		return j.learnAndEncode(ctx)
	}
	return j.makePieces(ctx)
}

// orReplan does some work. If that shows the source's packets or its first frames to mislead, it plans anew, and does the work again.
func (j *job) orReplan(ctx context.Context, work step) error {
	for {
		err := work(ctx)
		had := doubtsOf(j.Plan)
		needed := doubts{had.packets || errors.As(err, new(plan.Mismatch)), had.format || errors.Is(err, errUnsteady)}
		if needed == had {
			return err
		}
		if err := j.replan(ctx, needed); err != nil {
			return err
		}
	}
}

// piece is the making of one object of the store.
type piece struct {
	team.Piece
	// receipt is where the job keeps the object's, and chunk is nil for a track.
	receipt *store.Receipt
	chunk   *chunk
}

// pieces are in the order to start them in. Audio goes first, because it cannot be split.
func (j *job) pieces() (pieces []piece) {
	for i, track := range j.Plan.Tracks {
		if track.Apart() {
			work := pool.Task{Run: func(ctx context.Context, w *pool.Worker) error { return j.makeTrack(ctx, w, i) }}
			pieces = append(pieces, piece{team.Piece{Task: work, Key: j.Plan.TrackKey(track)}, &j.tracks[i], nil})
		}
	}
	for _, i := range j.Plan.Schedule() {
		c, task := &j.chunks[i], j.Plan.Tasks[i]
		if c.later {
			continue
		}
		work := pool.Task{Memory: j.Plan.Memory, Borrows: task.Borrows, Run: func(ctx context.Context, w *pool.Worker) error { return j.encodeChunk(ctx, w, i) }}
		pieces = append(pieces, piece{team.Piece{Task: work, Key: j.chunkKey(i), Frames: task.Frames, Cost: task.Cost}, &c.receipt, c})
	}
	return pieces
}

// makePieces makes whatever the store lacks.
func (j *job) makePieces(ctx context.Context) error {
	if j.team != nil {
		return j.makeTogether(ctx)
	}
	pieces := j.pieces()
	if shared := j.run.shared; shared != nil {
		if err := each(ctx, len(pieces), func(ctx context.Context, i int) error { return shared.Pull(ctx, j.store, pieces[i].Key) }); err != nil {
			return j.blameDisk(fmt.Errorf("fetching the chunks: %w", err), j.store.Root())
		}
	}
	var tasks []pool.Task
	missing := 0
	j.Reused = 0
	for _, p := range pieces {
		var stored bool
		if *p.receipt, stored = j.store.Receipt(p.Key); !stored {
			tasks, missing = append(tasks, p.Task), missing+p.Frames
		} else if p.chunk != nil && !p.chunk.fresh {
			j.Reused++
		}
	}
	j.meter.expect(missing + j.laterFrames())
	if err := j.checkDamage(j.firstDamage(), j.Plan.Source); err != nil { // as an earlier run found it
		return err
	}
	return j.runTasks(ctx, tasks)
}

// laterFrames counts those of the chunks that wait for a later round.
func (j *job) laterFrames() (frames int) {
	for i, c := range j.chunks {
		if c.later {
			frames += j.Plan.Tasks[i].Frames
		}
	}
	return frames
}

func (j *job) runTasks(ctx context.Context, tasks []pool.Task) error {
	batch := j.run.pool.Submit(ctx, tasks)
	j.queued()
	return batch.Wait()
}

// makeTogether is makePieces for one machine of several.
func (j *job) makeTogether(ctx context.Context) error {
	shared := j.run.shared
	stored, err := shared.Keys(ctx)
	if err != nil {
		return err
	}
	first := !slices.ContainsFunc(j.chunks, func(c chunk) bool { return c.fresh })
	var pieces []team.Piece
	all := j.pieces()
	if first {
		j.Reused = 0
	}
	for _, p := range all {
		if pieces = append(pieces, p.Piece); first && p.chunk != nil && stored[p.Key] {
			j.Reused++
		}
	}
	j.meter.expect(j.Frames)
	if err := j.team.Make(ctx, j.run.pool, pieces, stored, j.meter.skip); err != nil || !j.Plan.Budgeted() && j.laterFrames() == 0 {
		return err
	}
	// The next round follows from every receipt of this one.
	return each(ctx, len(all), func(ctx context.Context, i int) (err error) {
		*all[i].receipt, _, err = shared.Receipt(ctx, all[i].Key)
		return err
	})
}

// each does something for the numbers below n, several at once, as suits requests over a network.
func each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}
