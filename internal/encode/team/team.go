// Package team shares the pieces of one job among several machines, which speak only through the store.
//
// A machine leaves a claim on a piece as it starts it. That is a hint, not a lock: another one leaves
// the piece alone for about as long as it would take itself, and then does it too. So a machine that is
// slow, frozen or gone holds nothing up, and little is done twice.
package team

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"headroom/internal/machine/pool"
	"headroom/internal/storage/store"
)

// Piece is the making of one object of the store. Its task leaves it there.
type Piece struct {
	pool.Task
	Key string
	// Cost is the time that it takes, in any unit, or 0 where that is not known.
	Frames, Cost int
}

// Member is one machine's part in the job.
type Member struct {
	shared        *store.Shared
	share, shares int
	// took and cost add up this machine's finished pieces.
	took, cost atomic.Int64
	// claims has a sighting for each piece that another machine has claimed.
	claims sync.Map
}

// Join makes the member that has one of so many shares.
func Join(shared *store.Shared, share, shares int) *Member {
	return &Member{shared: shared, share: share, shares: max(1, shares, share+1)}
}

type sighting struct {
	claim string
	at    time.Time
}

// order puts this machine's share first, and then the others' from the back, which their owners reach last.
// Each machine starts on a different share.
func (m *Member) order(pieces []Piece) []Piece {
	var own, others []Piece
	for i, p := range pieces {
		if i%m.shares == m.share {
			own = append(own, p)
		}
	}
	for round := (len(pieces) - 1) / m.shares; round >= 0; round-- {
		for next := 1; next < m.shares; next++ {
			if i := round*m.shares + (m.share+next)%m.shares; i < len(pieces) {
				others = append(others, pieces[i])
			}
		}
	}
	return append(own, others...)
}

// claimTimeout is how long a piece is left to the machine that claimed it.
func (m *Member) claimTimeout(p Piece) time.Duration {
	const least, unmeasured = 2 * time.Second, 10 * time.Second
	if m.cost.Load() == 0 || p.Cost == 0 {
		return unmeasured
	}
	return max(least, time.Duration(float64(m.took.Load())*float64(p.Cost)/float64(m.cost.Load())))
}

// pace is the time between looks at the store. It holds the whole team's listings to about ten pages a second.
func (m *Member) pace(pieces int) time.Duration {
	return max(500*time.Millisecond, time.Duration(m.shares*(1+3*pieces/1000))*100*time.Millisecond)
}

// Make returns once every piece is in the store, which held some keys to begin with.
// It tells skip of the frames that other machines have made.
func (m *Member) Make(ctx context.Context, workers *pool.Queue, pieces []Piece, stored map[string]bool, skip func(frames int)) error {
	pieces = m.order(pieces)
	progress := &overview{pieces: pieces, skip: skip, stored: map[string]bool{}, running: map[string]context.CancelCauseFunc{}}
	progress.update(stored)
	var following sync.WaitGroup
	defer following.Wait()
	watch, stop := context.WithCancel(ctx)
	defer stop()
	following.Go(func() { progress.follow(watch, m.shared, m.pace(len(pieces))) })
	for round := 0; ; round++ {
		var tasks []pool.Task
		for _, p := range pieces {
			if !progress.has(p.Key) {
				task := p.Task
				task.Run = func(ctx context.Context, w *pool.Worker) error { return m.contribute(ctx, w, p, progress) }
				tasks = append(tasks, task)
			}
		}
		if len(tasks) == 0 {
			return nil
		}
		if round > 0 {
			select {
			case <-time.After(m.pace(len(pieces)) / 2):
			case <-ctx.Done():
			}
		}
		if err := workers.Submit(ctx, tasks).Wait(); err != nil {
			return err
		}
	}
}

var errOvertaken = errors.New("another machine has stored it")

// contribute makes a piece, unless it is stored, or another machine may be about to store it.
func (m *Member) contribute(ctx context.Context, w *pool.Worker, p Piece, progress *overview) error {
	if progress.has(p.Key) {
		return nil
	}
	if _, stored, err := m.shared.Receipt(ctx, p.Key); err != nil {
		return err
	} else if stored {
		progress.update(map[string]bool{p.Key: true})
		return nil
	}
	claim, err := m.shared.Get(ctx, p.Key+".claim")
	if err != nil {
		return err
	}
	// A claim in this machine's own name is that of one it has replaced.
	var owner int
	if _, err := fmt.Sscanf(string(claim), "%d", &owner); err == nil && owner != m.share {
		if seen, ok := m.claims.Load(p.Key); !ok || seen.(sighting).claim != string(claim) {
			m.claims.Store(p.Key, sighting{string(claim), time.Now()})
			return nil
		} else if time.Since(seen.(sighting).at) < m.claimTimeout(p) {
			return nil
		}
	}
	if err := m.shared.Put(ctx, p.Key+".claim", fmt.Appendf(nil, "%d %x\n", m.share, rand.Uint64())); err != nil {
		return err
	}
	ctx, done := progress.start(ctx, p.Key)
	defer done()
	began := time.Now()
	switch err := p.Run(ctx, w); {
	case err != nil && errors.Is(context.Cause(ctx), errOvertaken):
		progress.skip(p.Frames)
		return nil
	case err != nil:
		return err
	case p.Cost > 0:
		m.took.Add(int64(time.Since(began)))
		m.cost.Add(int64(p.Cost))
	}
	progress.update(map[string]bool{p.Key: true})
	return nil
}
