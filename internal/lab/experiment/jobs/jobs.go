// Package jobs runs one machine's part of a trial, and measures it: encodes on a pool of workers, or a service.
package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/placement"
	"headroom/internal/machine/pool"
	"headroom/internal/machine/topology"
)

// Order is what one machine or pod is to do in a trial. With neither an encode nor a service, it only watches the CPUs.
type Order struct {
	Setting study.Setting
	Encode  *study.Encode  `json:",omitempty"`
	Service *study.Service `json:",omitempty"`
	// Sources has a path for each job. Endless goes through them again and again, until it is stopped.
	Sources []string
	Endless bool
	// Workers run here. They are some of the OnNode that run on this node, from the First.
	Workers, First, OnNode int
	// InPod says that the kubelet has set the limits.
	InPod bool
	// Host is the address that a service listens on.
	Host string
}

// Result is what was measured. Its times are by this machine's clock, on which the trial began at Start.
type Result struct {
	Start    time.Time
	Jobs     []record.Job
	Service  record.Usage
	Timeline record.Timeline
}

// Machine is where orders are carried out.
type Machine struct {
	// Dir holds the outputs, and the copies of sources.
	Dir string

	topology topology.Machine
	frames   map[string]int
}

// NewMachine reads this one.
func NewMachine(dir string) *Machine {
	m, err := topology.Read(os.DirFS("/"))
	if err != nil {
		m = topology.Flat(pool.Allowed())
	}
	return &Machine{Dir: dir, topology: m, frames: map[string]int{}}
}

// Trial is an order that is under way.
type Trial struct {
	// Port is the service's.
	Port int

	order   Order
	machine *Machine
	dir     string
	cancel  context.CancelFunc
	slots   []placement.Slot
	boxes   []cgroup.Box
	pool    *pool.Queue
	service *process

	start    time.Time
	timeline func() record.Timeline
	started  atomic.Int64
	stopping atomic.Bool
	pending  sync.WaitGroup

	mu   sync.Mutex
	jobs []record.Job
	// ended is when each worker's last job did.
	ended []time.Time
	// running is each worker's latest job, and marks counts the calls of Mark.
	running []*process
	marks   int
}

// Prepare does all that comes before the clock starts, and so starts a service.
func (m *Machine) Prepare(ctx context.Context, o Order) (_ *Trial, err error) {
	t := &Trial{order: o, machine: m, ended: make([]time.Time, o.Workers), running: make([]*process, o.Workers)}
	ctx, t.cancel = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			t.Close()
		}
	}()
	if t.dir, err = os.MkdirTemp(m.Dir, "trial-"); err != nil {
		return nil, err
	}
	if t.slots, err = o.slots(m.topology, pool.Allowed()); err != nil {
		return nil, err
	}
	t.pool = pool.On(t.slots...)
	for range o.Workers {
		box, err := o.box()
		if t.boxes = append(t.boxes, box); err != nil {
			return nil, err
		}
	}
	switch {
	case o.Service != nil:
		err = t.serve(ctx)
	case o.Encode != nil:
		err = t.readSources(ctx)
	}
	return t, err
}

func (o Order) slots(m topology.Machine, allowed cpuset.CPUSet) ([]placement.Slot, error) {
	if o.InPod && o.Setting.Limit == study.Pinned && allowed.Size() == o.Workers*int(o.Setting.CPUs) {
		// The kubelet has given the pod CPUs of its own. They are used as they are, even across caches.
		if slots, err := o.Setting.Slots(m, allowed, o.Workers); err == nil || o.Setting.Scattered {
			return slots, err
		}
		return o.Setting.Slots(topology.Flat(allowed), allowed, o.Workers)
	}
	slots, err := o.Setting.Slots(m, allowed, o.OnNode)
	if err != nil {
		return nil, err
	}
	return slots[o.First : o.First+o.Workers], nil
}

// Start starts the clock, and the encodes.
func (t *Trial) Start(ctx context.Context) {
	t.start = time.Now()
	t.timeline = watchCPUs(t.start, t.order.InPod)
	if t.service != nil {
		t.service.restart()
	}
	if t.order.Encode == nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	t.cancel = cancel
	var task pool.Task
	// Each goes by the trial's context: that of its batch ends with the batch, and its successor must outlive it.
	task.Run = func(_ context.Context, w *pool.Worker) error {
		if t.stopping.Load() {
			return nil
		}
		if t.order.Endless {
			t.submit(ctx, task)
		}
		t.encode(ctx, w, int(t.started.Add(1)-1))
		return nil
	}
	t.submit(ctx, slices.Repeat([]pool.Task{task}, len(t.order.Sources))...)
}

func (t *Trial) submit(ctx context.Context, tasks ...pool.Task) {
	batch := t.pool.Submit(ctx, tasks)
	t.pending.Go(func() { _ = batch.Wait() }) // a job's failure is in its record
}

// Mark notes the CPU time that each job has had. It is called when a service's load starts, and when it ends.
func (t *Trial) Mark() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.running {
		if p != nil && t.marks < len(p.marked) {
			p.marked[t.marks] = p.cpuSeconds()
		}
	}
	t.marks++
}

// Finish waits for the jobs, and starts no more endless ones.
func (t *Trial) Finish() (Result, error) {
	t.stopping.Store(t.order.Endless)
	t.pending.Wait()
	r := Result{Start: t.start, Jobs: t.jobs, Timeline: t.timeline()}
	idle := func(u record.Usage) *float64 {
		return r.Timeline.Idle(u.Start.Sub(t.start).Seconds(), u.End.Sub(t.start).Seconds())
	}
	slices.SortFunc(r.Jobs, func(a, b record.Job) int { return a.Start.Compare(b.Start) })
	for i := range r.Jobs {
		r.Jobs[i].IdleCPU = idle(r.Jobs[i].Usage)
	}
	var err error
	if r.Service = (record.Usage{Start: t.start, End: time.Now()}); t.service != nil {
		r.Service, err = t.service.usage(), t.Died()
	}
	r.Service.IdleCPU, r.Timeline = idle(r.Service), record.Blend(r.Timeline)
	return r, err
}

// Died says why the service has ended, if it has.
func (t *Trial) Died() error {
	select {
	case <-t.service.done:
		return fmt.Errorf("the service ended: %w", cmp.Or(t.service.err, errors.New("its command must stay in the foreground")))
	default:
		return nil
	}
}

// Close ends what still runs, and removes all that the trial made.
func (t *Trial) Close() {
	t.cancel()
	t.pending.Wait()
	if t.service != nil {
		<-t.service.done
	}
	if t.timeline != nil {
		t.timeline()
	}
	for _, box := range t.boxes {
		box.Remove()
	}
	_ = os.RemoveAll(t.dir) // the whole of Dir goes in the end
}

func (t *Trial) file(format string, args ...any) string {
	return filepath.Join(t.dir, fmt.Sprintf(format, args...))
}
