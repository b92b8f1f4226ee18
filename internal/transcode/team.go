package transcode

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"headroom/internal/pool"
)

// team is one machine's part in a job that several encode. They speak only through the store.
//
// A machine leaves a claim on a piece as it starts it. That is a hint, not a lock: another one leaves
// the piece alone for about as long as it would take itself, and then does it too. So a machine that is
// slow, frozen or gone holds nothing up, and little is done twice.
type team struct {
	share, shares int
	// took and cost add up this machine's finished pieces.
	took, cost atomic.Int64
	// claims has a sighting for each piece that another machine has claimed.
	claims sync.Map
}

type sighting struct {
	claim string
	at    time.Time
}

// order puts this machine's share first, and then the others' from the back, which their owners reach last.
// Each machine starts on a different share.
func (t *team) order(pieces []piece) []piece {
	var own, others []piece
	for i, p := range pieces {
		if i%t.shares == t.share {
			own = append(own, p)
		}
	}
	for round := (len(pieces) - 1) / t.shares; round >= 0; round-- {
		for next := 1; next < t.shares; next++ {
			if i := round*t.shares + (t.share+next)%t.shares; i < len(pieces) {
				others = append(others, pieces[i])
			}
		}
	}
	return append(own, others...)
}

// patience is how long a piece is left to the machine that claimed it.
func (t *team) patience(p piece) time.Duration {
	const least, unmeasured = 2 * time.Second, 10 * time.Second
	if t.cost.Load() == 0 || p.cost == 0 {
		return unmeasured
	}
	return max(least, time.Duration(float64(t.took.Load())*float64(p.cost)/float64(t.cost.Load())))
}

// pace is the time between looks at the store. It holds the whole team's listings to about ten pages a second.
func (t *team) pace(pieces int) time.Duration {
	return max(500*time.Millisecond, time.Duration(t.shares*(1+3*pieces/1000))*100*time.Millisecond)
}

// together returns once every piece is in the shared store.
func (j *job) together(ctx context.Context) error {
	t, shared := j.team, j.run.shared
	pieces := t.order(j.pieces())
	stored, err := shared.Keys(ctx)
	if err != nil {
		return err
	}
	if j.Reused = 0; !slices.ContainsFunc(j.chunks, func(c chunk) bool { return c.fresh }) {
		for i := range j.chunks {
			if stored[j.chunkKey(i)] {
				j.Reused++
			}
		}
	}
	watch, stop := context.WithCancel(ctx)
	defer stop()
	progress := &overview{job: j, pieces: pieces, stored: map[string]bool{}, running: map[string]context.CancelCauseFunc{}}
	j.meter.expect(j.Frames)
	progress.update(stored)
	go progress.follow(watch)
	for round := 0; ; round++ {
		var tasks []pool.Task
		for _, p := range pieces {
			if !progress.has(p.key) {
				task := p.Task
				task.Run = func(ctx context.Context, w *pool.Worker) error { return j.contribute(ctx, w, p, progress) }
				tasks = append(tasks, task)
			}
		}
		if len(tasks) == 0 {
			return j.readReceipts(ctx)
		}
		if round > 0 {
			select {
			case <-time.After(t.pace(len(pieces)) / 2):
			case <-ctx.Done():
			}
		}
		if err := j.run.pool.Submit(ctx, tasks).Wait(); err != nil {
			return err
		}
	}
}

var errOvertaken = errors.New("another machine has stored it")

// contribute makes a piece, unless it is stored, or another machine may be about to store it.
func (j *job) contribute(ctx context.Context, w *pool.Worker, p piece, progress *overview) error {
	t, shared := j.team, j.run.shared
	if progress.has(p.key) {
		return nil
	}
	if _, stored, err := shared.Receipt(ctx, p.key); err != nil {
		return err
	} else if stored {
		progress.update(map[string]bool{p.key: true})
		return nil
	}
	claim, err := shared.Get(ctx, p.key+".claim")
	if err != nil {
		return err
	}
	// A claim in this machine's own name is that of one it has replaced.
	var owner int
	if _, err := fmt.Sscanf(string(claim), "%d", &owner); err == nil && owner != t.share {
		if seen, ok := t.claims.Load(p.key); !ok || seen.(sighting).claim != string(claim) {
			t.claims.Store(p.key, sighting{string(claim), time.Now()})
			return nil
		} else if time.Since(seen.(sighting).at) < t.patience(p) {
			return nil
		}
	}
	if err := shared.Put(ctx, p.key+".claim", fmt.Appendf(nil, "%d %x\n", t.share, rand.Uint64())); err != nil {
		return err
	}
	ctx, done := progress.start(ctx, p.key)
	defer done()
	began := time.Now()
	switch err := p.Run(ctx, w); {
	case err != nil && errors.Is(context.Cause(ctx), errOvertaken):
		j.meter.skip(p.frames)
		return nil
	case err != nil:
		return err
	case p.cost > 0:
		t.took.Add(int64(time.Since(began)))
		t.cost.Add(int64(p.cost))
	}
	progress.update(map[string]bool{p.key: true})
	return nil
}

// readReceipts learns the size of every chunk, where a bitrate needs that.
func (j *job) readReceipts(ctx context.Context) error {
	if j.run.Recipe.Video.Bitrate == 0 {
		return nil
	}
	return each(ctx, len(j.chunks), func(ctx context.Context, i int) (err error) {
		j.chunks[i].receipt, _, err = j.run.shared.Receipt(ctx, j.chunkKey(i))
		return err
	})
}
