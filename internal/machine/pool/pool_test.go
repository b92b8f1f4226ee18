package pool

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
)

// held is a task that runs until it is told to end.
type held struct {
	worker *Worker
	end    chan error
}

func hold(n int, model Task) ([]*held, []Task) {
	var all []*held
	var tasks []Task
	for range n {
		h := &held{end: make(chan error)}
		model.Run = func(ctx context.Context, w *Worker) error {
			h.worker = w
			select {
			case err := <-h.end:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		all, tasks = append(all, h), append(tasks, model)
	}
	return all, tasks
}

// expect lets the pool settle, with no time passing, and checks each task's CPUs; "" is one not started.
func expect(t *testing.T, tasks []*held, want ...string) {
	t.Helper()
	synctest.Wait()
	for i, h := range tasks {
		got := ""
		if h.worker != nil {
			got = h.worker.slot.CPUs.String()
		}
		if got != want[i] {
			t.Errorf("task %d is on %q, want %q", i, got, want[i])
		}
	}
}

func slotsOn(cpus ...int) []placement.Slot {
	var slots []placement.Slot
	for _, cpu := range cpus {
		slots = append(slots, placement.Slot{CPUs: cpuset.New(cpu), L3: cpu / 10})
	}
	return slots
}

func TestNextTaskStartsOnExitOnTheCPUsOfTheMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := slotsOn(0, 1)
		all, tasks := hold(4, Task{})
		New(0).Queue(Layout{Slots: func() []placement.Slot { return slots }}, &Client{Priority: 0}).Submit(t.Context(), tasks)
		expect(t, all, "0", "1", "", "")
		all[1].end <- nil
		expect(t, all, "0", "1", "1", "")
		slots = slotsOn(7)
		all[0].end <- nil
		expect(t, all, "0", "1", "7", "")
		all[2].end <- nil
		expect(t, all, "0", "1", "7", "7")
	})
}

func TestIdleSlotIsLentWithinItsCacheAndTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := On(slotsOn(0, 1, 10)...)
		all, tasks := hold(4, Task{Borrows: true})
		p.Submit(t.Context(), tasks[:3])
		all[2].end <- nil
		expect(t, all, "0", "1", "10", "")
		all[0].end <- nil
		expect(t, all, "0", "0-1", "10", "")
		p.Submit(t.Context(), tasks[3:])
		expect(t, all, "0", "1", "10", "0")
	})
}

func TestSlowCoreIsNotLentToAFastWorker(t *testing.T) {
	hybrid := placement.Supply{Allowed: cpuset.New(0, 1), Machine: topology.Machine{CPUs: []topology.CPU{{ID: 0}, {ID: 1, Core: 1, Slow: true}}}}
	slots := func() []placement.Slot { return placement.Slots(hybrid, placement.Shape{Workers: 2, Threads: 1}) }
	for ends, want := range [][]string{{"0", "0-1"}, {"0", "1"}} {
		synctest.Test(t, func(t *testing.T) {
			all, tasks := hold(2, Task{Borrows: true})
			On(slots()...).Submit(t.Context(), tasks)
			all[ends].end <- nil
			expect(t, all, want...)
		})
	}
}

func TestTasksWaitForMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, tasks := hold(2, Task{Memory: 150})
		New(100).Queue(pinned(1, 0, 1), &Client{Priority: 0}).Submit(t.Context(), tasks)
		expect(t, all, "0", "")
		all[0].end <- nil
		expect(t, all, "0", "0")
	})
}

func TestFailureEndsItsBatchOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := On(slotsOn(0)...)
		all, tasks := hold(4, Task{})
		bad, good := p.Submit(t.Context(), tasks[:3]), p.Submit(t.Context(), tasks[3:])
		hungry := make(chan struct{})
		go func() { p.AwaitRoom(t.Context()); close(hungry) }()
		synctest.Wait()
		select {
		case <-hungry:
			t.Error("hungry with three tasks waiting for one slot")
		default:
		}
		broken := errors.New("broken")
		all[0].end <- broken
		expect(t, all, "0", "", "", "0")
		<-hungry
		all[3].end <- nil
		if errBad, errGood := bad.Wait(), good.Wait(); !errors.Is(errBad, broken) || errGood != nil {
			t.Errorf("got %v and %v", errBad, errGood)
		}
	})
}

func TestCrowdedTaskRunsAgainWithFewerBesideIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := On(slotsOn(0, 1)...)
		all, tasks := hold(3, Task{})
		crowded := p.Submit(t.Context(), tasks[:2])
		p.Submit(t.Context(), tasks[2:])
		expect(t, all, "0", "1", "")
		all[1].worker = nil
		all[1].end <- ErrCrowded
		expect(t, all, "0", "", "")
		all[0].end <- nil
		expect(t, all, "0", "0", "")
		if !all[1].worker.Alone() {
			t.Error("it does not know that it is alone")
		}
		all[1].end <- nil
		expect(t, all, "0", "0", "0")
		if err := crowded.Wait(); err != nil {
			t.Error(err)
		}
	})
}
