package pool

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"headroom/internal/machine/placement"
	"headroom/test/testenv"
)

// pinned is a layout that fills a machine of these CPUs with slots of a width.
func pinned(width int, cpus ...int) Layout {
	var slots []placement.Slot
	for own := range slices.Chunk(cpus, width) {
		slots = append(slots, placement.Slot{CPUs: cpuset.New(own...)})
	}
	return Layout{Name: fmt.Sprint(width, cpus), Slots: func() []placement.Slot { return slots }, Threads: width, Share: 1}
}

// floor records which tasks are running, and on which CPUs.
type floor struct {
	mu      sync.Mutex
	running map[string]cpuset.CPUSet
	ends    map[string]chan struct{}
}

func newFloor() *floor {
	return &floor{running: map[string]cpuset.CPUSet{}, ends: map[string]chan struct{}{}}
}

func (f *floor) tasks(memory int64, names ...string) (tasks []Task) {
	for _, name := range names {
		end := make(chan struct{})
		f.ends[name] = end
		tasks = append(tasks, Task{Memory: memory, Run: func(ctx context.Context, w *Worker) error {
			w.mu.Lock()
			f.mu.Lock()
			f.running[name] = w.slot.CPUs
			f.mu.Unlock()
			w.mu.Unlock()
			select {
			case <-end:
			case <-ctx.Done():
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.running, name)
			return ctx.Err()
		}})
	}
	return tasks
}

func (f *floor) expect(t *testing.T, want string) {
	t.Helper()
	if synctest.Wait(); fmt.Sprint(f.running) != "map["+want+"]" {
		t.Errorf("running: %v, want %s", f.running, want)
	}
}

func TestAnUrgentTaskTakesOnlyTheCPUsThatItNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, f := New(0), newFloor()
		long := p.Queue(pinned(1, 0, 1, 2, 3), &Client{Priority: 0}).Submit(t.Context(), f.tasks(0, "a", "b", "c", "d", "e"))
		f.expect(t, "a:0 b:1 c:2 d:3")
		p.Queue(pinned(2, 0, 1, 2, 3), &Client{Priority: 1}).Submit(t.Context(), f.tasks(0, "urgent"))
		f.expect(t, "a:0 b:1 urgent:2-3")
		close(f.ends["urgent"])
		if synctest.Wait(); len(f.running) != 4 || !f.running["e"].IsEmpty() {
			t.Errorf("those that gave way did not go first: %v", f.running)
		}
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			close(f.ends[name])
		}
		if err := long.Wait(); err != nil {
			t.Errorf("giving way failed the batch: %v", err)
		}
	})
}

func TestAnEqualWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, f := New(0), newFloor()
		p.Queue(pinned(1, 0, 1), &Client{Priority: 0}).Submit(t.Context(), f.tasks(0, "a", "b"))
		p.Queue(pinned(2, 0, 1), &Client{Priority: 0}).Submit(t.Context(), f.tasks(0, "wide"))
		p.Queue(pinned(1, 0, 1), &Client{Priority: 0}).Submit(t.Context(), f.tasks(0, "later"))
		f.expect(t, "a:0 b:1")
		close(f.ends["a"])
		f.expect(t, "b:1")
		close(f.ends["b"])
		f.expect(t, "wide:0-1")
	})
}

func TestMemoryIsTakenFromTheLowest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, f, layout := New(100), newFloor(), pinned(1, 0, 1, 2)
		p.Queue(layout, &Client{Priority: Idle}).Submit(t.Context(), f.tasks(40, "idle"))
		p.Queue(layout, &Client{Priority: 0}).Submit(t.Context(), f.tasks(40, "usual"))
		f.expect(t, "idle:0 usual:1")
		p.Queue(layout, &Client{Priority: 1}).Submit(t.Context(), f.tasks(40, "urgent"))
		f.expect(t, "urgent:0 usual:1")
	})
}

func TestAJobOnSomeCPUsLeavesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, f, half := New(0), newFloor(), pinned(1, 0)
		half.Share = 0.5
		p.Queue(half, &Client{Priority: 1}).Submit(t.Context(), f.tasks(0, "a", "b"))
		p.Queue(pinned(1, 0, 1), &Client{Priority: 0}).Submit(t.Context(), f.tasks(0, "c", "d"))
		f.expect(t, "a:0 c:1")
	})
}

func TestTheLowestPriorityGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, f, layout := New(0), newFloor(), pinned(1, 0, 1)
		p.Queue(layout, new(Client)).Submit(t.Context(), f.tasks(0, "usual"))
		p.Queue(layout, &Client{Priority: Idle}).Submit(t.Context(), f.tasks(0, "idle"))
		f.expect(t, "idle:1 usual:0")
		p.Queue(layout, &Client{Priority: math.MaxInt32}).Submit(t.Context(), f.tasks(0, "urgent"))
		f.expect(t, "urgent:1 usual:0")
	})
}

func TestATaskThatMustWaitKeepsNoCPUFromALowerOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, f := New(0), newFloor()
		p.Queue(pinned(1, 0, 1), &Client{Priority: 2}).Submit(t.Context(), f.tasks(0, "first"))
		p.Queue(pinned(2, 0, 1), &Client{Priority: 1}).Submit(t.Context(), f.tasks(0, "wide"))
		p.Queue(pinned(1, 0, 1), new(Client)).Submit(t.Context(), f.tasks(0, "low"))
		f.expect(t, "first:0 low:1")
		close(f.ends["first"])
		f.expect(t, "wide:0-1")
	})
}

func TestAClientsCapHoldsOverItsLayouts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, f, client := New(0), newFloor(), &Client{Most: 2}
		p.Queue(pinned(1, 0, 1, 2, 3), client).Submit(t.Context(), f.tasks(0, "a", "b"))
		p.Queue(pinned(2, 0, 1, 2, 3), client).Submit(t.Context(), f.tasks(0, "wide"))
		f.expect(t, "a:0 b:1")
		p.Queue(pinned(1, 0), new(Client)).AwaitRoom(t.Context()) // which others' tasks do not hold up
	})
}

func TestUnpinnedLayoutsShareByTime(t *testing.T) {
	unpinned := func(workers int) Layout {
		return Layout{Name: fmt.Sprint(workers), Slots: func() []placement.Slot { return make([]placement.Slot, workers) }, Share: 1}
	}
	synctest.Test(t, func(t *testing.T) {
		p, f := New(0), newFloor()
		p.Queue(unpinned(4), &Client{Priority: 0}).Submit(t.Context(), f.tasks(0, "a", "b", "c", "d"))
		p.Queue(unpinned(2), &Client{Priority: 1}).Submit(t.Context(), f.tasks(0, "urgent"))
		f.expect(t, "a: b: urgent:")
	})
}

func TestNoCPUHasTwoTasksAndAllEnd(t *testing.T) {
	testenv.Check(t, func(rt *rapid.T) {
		type job struct{ width, priority, tasks int }
		jobs := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) job {
			return job{1 << rapid.IntRange(0, 2).Draw(t, "width"), rapid.IntRange(0, 2).Draw(t, "priority"), rapid.IntRange(1, 5).Draw(t, "tasks")}
		}), 1, 5).Draw(rt, "jobs")
		synctest.Test(t, func(t *testing.T) {
			p, f, left := New(0), newFloor(), map[string]int{}
			look := func() (first string) {
				synctest.Wait()
				busy, best := cpuset.New(), -1
				for name, cpus := range f.running {
					if !busy.Intersection(cpus).IsEmpty() {
						t.Fatalf("%v: %v overlap", jobs, f.running)
					}
					busy, best, first = busy.Union(cpus), max(best, left[name]), max(first, name)
				}
				if len(left) > 0 && best < slices.Max(slices.Collect(maps.Values(left))) {
					t.Fatalf("%v: none of the most urgent is among %v", jobs, f.running)
				}
				return first
			}
			for n, j := range jobs {
				var names []string
				for i := range j.tasks {
					names = append(names, fmt.Sprint(n, "-", i))
					left[names[i]] = j.priority
				}
				p.Queue(pinned(j.width, 0, 1, 2, 3), &Client{Priority: Priority(j.priority)}).Submit(t.Context(), f.tasks(0, names...))
				look()
			}
			for len(left) > 0 {
				name := look()
				close(f.ends[name])
				delete(left, name)
			}
		})
	})
}
