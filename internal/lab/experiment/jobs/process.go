package jobs

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os/exec"
	"sync"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/pool"
	"headroom/internal/machine/topology"
)

// process is a job or a service, with its descendants.
type process struct {
	machine topology.Machine
	allowed cpuset.CPUSet
	pinned  bool
	// aside says that it leaves its box for a cgroup of its own making. To remove that, it must be asked to end.
	aside  bool
	box    cgroup.Box
	worker *pool.Worker
	// done is closed once it has ended, and err is set.
	done chan struct{}
	err  error

	mu         sync.Mutex
	pid        int
	start, end time.Time
	seen       procStats
	// cpu is exact, and known once it has ended. before and throttled are what had been counted at the start.
	cpu       *float64
	before    float64
	throttled time.Duration

	// marked is the CPU time that it had had at each of the trial's marks. The trial's lock guards it.
	marked [2]float64
}

func (t *Trial) process(worker int) *process {
	now, box := time.Now(), t.boxes[worker]
	throttled, _ := box.Throttled()
	return &process{
		machine: t.machine.topology, allowed: t.slots[worker].CPUs, pinned: t.order.Setting.Limit == study.Pinned,
		box: box, throttled: throttled, done: make(chan struct{}), start: now, end: now,
		aside: t.order.Setting.Colocation == study.Protected,
	}
}

func (p *process) run(ctx context.Context, w *pool.Worker, command ffmpeg.Command) {
	defer close(p.done)
	kills := p.box.OOMKills()
	p.worker = w
	if p.err = command.Run(ctx, p, nil); p.err != nil && p.box.OOMKills() > kills {
		p.err = errors.New("it ran out of memory, and the kernel killed it")
	}
}

// Run is ffmpeg.Runner's.
func (p *process) Run(cmd *exec.Cmd, started func()) error {
	admit, err := hold(cmd, p.box)
	if err != nil {
		return err
	}
	if p.aside {
		interruptFirst(cmd)
	}
	var refused error
	err = p.worker.Run(cmd, func() {
		p.mu.Lock()
		p.pid, p.start = cmd.Process.Pid, time.Now()
		p.mu.Unlock()
		refused = admit(p.worker.Confine)
		go p.watch()
		started()
	})
	end := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pid, p.end = 0, end; cmd.ProcessState != nil {
		p.cpu = new((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
		p.seen.peak = max(p.seen.peak, peakRSS(cmd.ProcessState))
	}
	return cmp.Or(refused, err)
}

// watch looks in on the process often at first, and later for about a hundredth of the time at most.
func (p *process) watch() {
	first := time.Now()
	for pause := 50 * time.Millisecond; ; {
		select {
		case <-p.done:
			return
		case <-time.After(pause):
		}
		began := time.Now()
		if p.sampleProc(); p.pinned {
			p.worker.Confine()
		}
		pause = min(max(min(2*pause, 500*time.Millisecond), 100*time.Since(began)), time.Since(first), 5*time.Second)
	}
}

// sampleProc holds no lock while it reads, or it could delay the next job.
func (p *process) sampleProc() {
	p.mu.Lock()
	pid := p.pid
	p.mu.Unlock()
	if pid != 0 {
		threads, memory := readProcessTree(pid)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.seen.add(threads, memory)
	}
}

// cpuSeconds is the CPU time that it has had so far.
func (p *process) cpuSeconds() float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.cpu != nil:
		return *p.cpu
	case p.pid != 0:
		return treeCPUSeconds(p.pid)
	}
	return 0
}

// loaded is the share of its CPU time that lies between the marks. It is asked at its end, when some marks may be yet to come.
func (p *process) loaded(marks int) *float64 {
	total := p.cpuSeconds()
	for ; marks < len(p.marked); marks++ {
		p.marked[marks] = total
	}
	if share := (p.marked[1] - p.marked[0]) / total; !math.IsNaN(share) {
		return new(max(0, min(1, share)))
	}
	return nil
}

// restart leaves out of a service's usage all that it has done so far.
func (p *process) restart() {
	p.sampleProc()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.start, p.before, p.seen.cpus = time.Now(), p.seen.seconds(), cpuset.New()
	p.throttled, _ = p.box.Throttled()
}

func (p *process) usage() record.Usage {
	p.sampleProc()
	p.mu.Lock()
	defer p.mu.Unlock()
	u := record.Usage{Start: p.start, End: p.end, CPU: p.cpu, Peak: p.seen.peak, Allowed: p.allowed.String(), Used: p.seen.cpus.String()}
	if p.pid != 0 {
		if u.End = time.Now(); p.seen.threads != nil {
			u.CPU = new(p.seen.seconds() - p.before)
		}
	}
	if now, known := p.box.Throttled(); known && !p.aside {
		u.Throttled = new((now - p.throttled).Seconds())
	}
	used := p.machine.Only(p.seen.cpus)
	u.Caches, u.NUMANodes = used.Count(topology.L3), used.Count(topology.Node)
	return u
}

// thread is the CPU time that one has had, and the CPU that it last ran on.
type thread struct {
	seconds float64
	cpu     int
}

// procStats sums up the looks at a process.
type procStats struct {
	threads map[int]thread
	cpus    cpuset.CPUSet
	peak    int64
}

func (s *procStats) add(threads map[int]thread, memory int64) {
	var ran []int
	for id, now := range threads {
		if s.threads == nil {
			s.threads = map[int]thread{}
		}
		if now.seconds > s.threads[id].seconds {
			s.threads[id], ran = now, append(ran, now.cpu)
		}
	}
	s.cpus, s.peak = s.cpus.Union(cpuset.New(ran...)), max(s.peak, memory)
}

func (s *procStats) seconds() (total float64) {
	for _, t := range s.threads {
		total += t.seconds
	}
	return total
}
