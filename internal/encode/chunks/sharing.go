package chunks

import (
	"context"
	"errors"
	"slices"
	"sync"

	"headroom/internal/machine/pool"
	"headroom/internal/text/diag"
	"headroom/internal/video/plan"
)

// sharing has one ffmpeg decode each range of a source for several outputs. It starts once each has taken or left its Seat.
// A chunk is then checked and stored as any other, and one that fails is made again by itself.
type sharing struct {
	start func()
	done  chan struct{}

	mu      sync.Mutex
	open    int
	members []*member
}

// NewSharing gives the seats of so many outputs.
func NewSharing(ctx context.Context, outputs int) (seats []*Seat) {
	s := &sharing{done: make(chan struct{}), open: outputs}
	s.start = func() { s.submit(ctx) }
	for range outputs {
		seats = append(seats, &Seat{sharing: s})
	}
	return seats
}

// Seat is one output's place in a shared decode. It serves once: a second plan, or a second round, is encoded alone.
type Seat struct {
	sharing *sharing
	used    bool
	// drafted has, by key, the listings of the drafts that a shared ffmpeg has just written.
	drafted sync.Map
}

// Leave lets the others start without this output, unless it has taken its seat. Nil has none to leave.
func (s *Seat) Leave() {
	if s.free() {
		s.take(nil)
	}
}

func (s *Seat) free() bool { return s != nil && !s.used }

func (s *Seat) take(m *member) {
	all := s.sharing
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.used = true; m != nil {
		all.members = append(all.members, m)
	}
	if all.open--; all.open == 0 && len(all.members) > 0 {
		all.start()
	}
}

// member is an output that shares.
type member struct {
	*work
	// missing are the tasks whose chunks are not stored.
	missing []int
	// fail takes it out of the commands to come, and failure says why.
	fail    context.CancelCauseFunc
	failure func() error
	warned  sync.Once
}

// runShared is run for the first round of an output that has a seat. Its tracks are its own.
func (w *work) runShared(ctx context.Context, pieces []piece) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m := &member{work: w, fail: fail, failure: func() error { return context.Cause(ctx) }}
	var tracks []pool.Task
	for _, p := range pieces {
		if p.chunk == nil {
			tracks = append(tracks, p.Task)
		} else {
			m.missing = append(m.missing, p.index)
		}
	}
	batch := w.Queue.Submit(ctx, tracks)
	w.Seat.take(m)
	w.Queued()
	if err := batch.Wait(); err != nil {
		fail(err)
	}
	<-w.Seat.sharing.done
	return m.failure()
}

// share is one member's chunk.
type share struct {
	*member
	index  int
	stored bool
}

func (s *share) passes() []plan.Pass {
	return s.Passes(s.FFmpeg.Codec, s.Tasks[s.index], s.chunks[s.index].rates)
}

// submit gives the pool a task for each range of the first member's plan, with the chunk of each member that lies there.
// Plans that were not cut alike, as one of an earlier run may be, can have more, which are tasks of their own.
func (s *sharing) submit(ctx context.Context) {
	lead := s.members[0]
	ranges, rest := make([][]*share, len(lead.Tasks)), [][]*share{}
	for _, m := range s.members {
		for _, i := range m.missing {
			at := i
			if m != lead {
				at = m.Partner(m.Tasks[i], lead.Plan)
			}
			if own := (&share{member: m, index: i}); slices.ContainsFunc(ranges[at], func(other *share) bool { return other.member == m }) {
				rest = append(rest, []*share{own})
			} else {
				ranges[at] = append(ranges[at], own)
			}
		}
	}
	var tasks []pool.Task
	add := func(shares []*share) {
		task := pool.Task{Run: func(ctx context.Context, on *pool.Worker) error { return makeShares(ctx, on, shares) }}
		for _, own := range shares {
			task.Memory, task.Borrows = task.Memory+own.Memory, task.Borrows || own.Tasks[own.index].Borrows
		}
		if len(shares) > 0 {
			task.Name = chunkName(shares[0].index)
			tasks = append(tasks, task)
		}
	}
	for _, i := range lead.Schedule() {
		add(ranges[i])
	}
	for _, shares := range rest {
		add(shares)
	}
	batch := lead.Queue.Submit(ctx, tasks)
	go func() {
		defer close(s.done)
		if err := batch.Wait(); err != nil {
			for _, m := range s.members {
				m.fail(err)
			}
		}
	}()
}

// makeShares fails only where the task is to run again, or the job has ended. Any other error is one member's.
func makeShares(ctx context.Context, on *pool.Worker, shares []*share) error {
	shares = slices.DeleteFunc(slices.Clone(shares), func(s *share) bool { return s.stored || s.failure() != nil })
	var errShared error
	if len(shares) > 1 {
		errShared = draftTogether(ctx, on, shares)
	}
	for _, s := range shares {
		defer s.Seat.drafted.Delete(s.key(s.index))
	}
	for _, s := range shares {
		switch err := s.makeChunk(ctx, on, s.index); {
		case err != nil && (ctx.Err() != nil || errors.Is(err, pool.ErrCrowded)):
			return err
		case err != nil:
			s.fail(err)
		case errShared != nil:
			s.warned.Do(func() {
				s.Notify.Printf(diag.SlowPath, "a chunk is decoded for this output alone, because the ffmpeg that served several failed: %v", errShared)
			})
		}
		s.stored = true
	}
	return nil
}
