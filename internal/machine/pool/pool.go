// Package pool runs tasks on slots. The next task starts when one ends, never on a timer.
package pool

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"headroom/internal/machine/placement"
)

// Task is one piece of work for one slot.
type Task struct {
	// Memory is the bytes it is expected to need.
	Memory int64
	// Borrows says that it has the threads to use a second slot, which it gets while no task is waiting.
	Borrows bool
	Run     func(ctx context.Context, w *Worker) error
}

// ErrCrowded is what a task returns when it ran out of memory beside others. It runs again, next, and
// from then on its batch starts tasks only while fewer are running.
var ErrCrowded = errors.New("too many workers for the memory")

// Pool runs tasks in the order they were submitted.
type Pool struct {
	slots  func() []placement.Slot
	memory int64

	mu      sync.Mutex
	waiting []*Worker
	running []*Worker
	// hungry is closed, and replaced, whenever few tasks are waiting.
	hungry chan struct{}
}

// New makes a pool. It calls slots before each task, because the CPUs that a process may use can change.
// The tasks running at once need at most memory bytes, unless that is 0 or only one is running.
func New(slots func() []placement.Slot, memory int64) *Pool {
	return &Pool{slots: slots, memory: memory, hungry: make(chan struct{})}
}

// Batch is a group of tasks that fail together.
type Batch struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   sync.WaitGroup
	// limit is the most tasks, of any batch, that may run once one of this one has started.
	limit int
}

// Submit queues tasks behind those already waiting. The first of them to fail cancels the rest.
func (p *Pool) Submit(ctx context.Context, tasks []Task) *Batch {
	b := &Batch{limit: math.MaxInt}
	b.ctx, b.cancel = context.WithCancelCause(ctx)
	b.done.Add(len(tasks))
	context.AfterFunc(b.ctx, func() { p.update(func() {}) })
	p.update(func() {
		for _, task := range tasks {
			p.waiting = append(p.waiting, &Worker{task: task, batch: b, pool: p})
		}
	})
	return b
}

// Wait returns when no task of the batch is left, with the first error.
func (b *Batch) Wait() error {
	b.done.Wait()
	defer b.cancel(nil)
	return context.Cause(b.ctx)
}

// Hungry is closed once the waiting tasks would no longer fill every slot twice: time to prepare more.
func (p *Pool) Hungry() <-chan struct{} {
	var hungry chan struct{}
	p.update(func() { hungry = p.hungry })
	return hungry
}

// update makes a change, then starts whatever can start.
func (p *Pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.waiting = slices.DeleteFunc(p.waiting, func(w *Worker) bool {
		cancelled := w.batch.ctx.Err() != nil
		if cancelled {
			w.batch.done.Done()
		}
		return cancelled
	})
	slots := p.slots()
	var started []*Worker
	for len(p.waiting) > 0 && len(p.running) < min(len(slots), p.limit()) && p.affords(p.waiting[0].task) {
		w := p.waiting[0]
		w.index = p.idle(slots)[0]
		p.waiting, p.running, started = p.waiting[1:], append(p.running, w), append(started, w)
	}
	for _, w := range p.running {
		w.peers = max(w.peers, len(p.running))
	}
	p.place(slots)
	for _, w := range started {
		go p.run(w)
	}
	if len(p.waiting) < 2*len(slots) {
		close(p.hungry)
		p.hungry = make(chan struct{})
	}
}

func (p *Pool) run(w *Worker) {
	err := w.task.Run(w.batch.ctx, w)
	again := errors.Is(err, ErrCrowded)
	if err != nil && !again {
		w.batch.cancel(err)
	}
	p.update(func() {
		p.running = slices.DeleteFunc(p.running, func(other *Worker) bool { return other == w })
		if again {
			// Those that die together all saw the same crowd, and lower the limit only once.
			w.batch.limit, w.peers = min(w.batch.limit, max(1, w.peers*3/4)), 0
			p.waiting = slices.Insert(p.waiting, 0, w)
		}
	})
	if !again {
		w.batch.done.Done()
	}
}

// limit is the lowest of those of the running tasks and the next one.
func (p *Pool) limit() int {
	limit := p.waiting[0].batch.limit
	for _, w := range p.running {
		limit = min(limit, w.batch.limit)
	}
	return limit
}

func (p *Pool) affords(task Task) bool {
	needed := task.Memory
	for _, w := range p.running {
		needed += w.task.Memory
	}
	return p.memory == 0 || len(p.running) == 0 || needed <= p.memory
}

func (p *Pool) idle(slots []placement.Slot) []int {
	busy := map[int]bool{}
	for _, w := range p.running {
		busy[w.index] = true
	}
	var idle []int
	for i := range slots {
		if !busy[i] {
			idle = append(idle, i)
		}
	}
	return idle
}

// place gives each running task its slot as it is now. While nothing waits, the tasks that started
// last also get an idle slot on the same cache, so that no core idles at the end of a job.
// A task on fast cores gets no slow ones: an encoder's threads wait for the slowest of them.
func (p *Pool) place(slots []placement.Slot) {
	var spare []int
	if len(p.waiting) == 0 {
		spare = p.idle(slots)
	}
	for _, w := range slices.Backward(p.running) {
		slot := slots[w.index%len(slots)]
		near := slices.IndexFunc(spare, func(i int) bool {
			return slots[i].Node == slot.Node && slots[i].L3 == slot.L3 && (slot.Slow || !slots[i].Slow)
		})
		if w.task.Borrows && near >= 0 {
			slot.CPUs = slot.CPUs.Union(slots[spare[near]].CPUs)
			spare = slices.Delete(spare, near, near+1)
		}
		w.move(slot)
	}
}
