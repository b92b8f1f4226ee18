package experiment

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"sync"
	"time"

	"headroom/internal/encode/ffmpeg"
)

// quantum is the length of a turn: short against the drift of a shared machine's speed, which is
// 10% and more from one run to the next, and long against the few milliseconds that it takes to
// stop every thread and to refill the caches.
const quantum = 500 * time.Millisecond

// Arm is one of the things that a round compares. It starts its processes through the turn.
type Arm func(ctx context.Context, turn *Turn) error

// Round runs the arms in turns: one has the whole machine while the processes of the others are
// stopped. It returns the wall-clock seconds of each one's turns, in the order given.
// The round's number picks who starts.
func Round(ctx context.Context, number int, arms ...Arm) ([]float64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var turns []*Turn
	for _, arm := range arms {
		group, err := newGroup()
		if err != nil {
			return nil, err
		}
		defer group.close()
		turns = append(turns, &Turn{arm: arm, group: group})
	}
	var failure error
	first := number % len(turns)
	for queue := slices.Concat(turns[first:], turns[:first]); len(queue) > 0; queue = queue[1:] {
		switch err := queue[0].take(ctx); {
		case errors.Is(err, errPaused):
			queue = append(queue, queue[0])
		case err != nil && failure == nil:
			failure = err
			cancel()
		}
	}
	seconds := make([]float64, len(turns))
	for i, turn := range turns {
		seconds[i] = turn.Used().Seconds()
	}
	return seconds, failure
}

// Turn is an arm's share of a round.
type Turn struct {
	arm   Arm
	group *group
	ended chan error

	mu   sync.Mutex
	used time.Duration
	// since is when the present turn began, and zero between turns.
	since time.Time
}

var errPaused = errors.New("paused")

// take lets the arm run for a quantum, or to its end.
func (t *Turn) take(ctx context.Context) error {
	t.clock(time.Now())
	defer t.clock(time.Time{})
	if t.ended == nil {
		t.ended = make(chan error)
		go func() { t.ended <- t.arm(ctx, t) }()
	}
	t.group.resume()
	select {
	case err := <-t.ended:
		return err
	case <-time.After(quantum):
		t.group.pause()
		return errPaused
	}
}

func (t *Turn) clock(since time.Time) {
	used := t.Used()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.used, t.since = used, since
}

// Used is how long the arm has had the machine.
func (t *Turn) Used() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.since.IsZero() {
		return t.used
	}
	return t.used + time.Since(t.since)
}

// On returns a runner whose processes, and their children, run only in this arm's turns.
func (t *Turn) On(runner ffmpeg.Runner) ffmpeg.Runner { return member{t.group, runner} }

type member struct {
	group  *group
	runner ffmpeg.Runner
}

func (m member) Run(cmd *exec.Cmd, started func()) error {
	m.group.add(cmd)
	return m.runner.Run(cmd, started)
}
