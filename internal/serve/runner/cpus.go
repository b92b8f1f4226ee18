package runner

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"headroom/internal/encode"
	"headroom/internal/machine/pool"
	"headroom/internal/serve/resource"
)

// CPUs says what each of those that jobs may use is doing.
func (l *Local) CPUs() []resource.CPU {
	allowed, busy, activities := pool.Allowed(), l.load.read(), l.engine.Activities()
	if !l.resources.CPUs.IsEmpty() {
		allowed = allowed.Intersection(l.resources.CPUs)
	}
	var cpus []resource.CPU
	for _, id := range allowed.List() {
		cpu := resource.CPU{ID: id}
		if id < len(busy) {
			cpu.Busy = math.Round(100*min(max(busy[id], 0), 1)) / 100
		}
		if at := slices.IndexFunc(activities, func(a pool.Activity) bool { return a.CPUs.Contains(id) }); at >= 0 {
			cpu.Job, cpu.Task = activities[at].Client, cmp.Or(activities[at].Task, string(l.stage(activities[at].Client)))
		}
		cpus = append(cpus, cpu)
	}
	return cpus
}

func (l *Local) stage(id string) encode.Stage {
	if stage, ok := l.stages.Load(id); ok {
		return stage.(encode.Stage)
	}
	return "probe"
}

// The kernel counts in hundredths of a second, so a shorter moment says little. A longer one is no longer now.
const shortestMoment, longestMoment = 200 * time.Millisecond, 10 * time.Second

// load is how busy each CPU has been between two calls. Nothing runs between them.
type load struct {
	mu   sync.Mutex
	next func() []float64
	at   time.Time
	last []float64
}

func (l *load) read() []float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.next == nil {
		l.next = followCPUs()
	}
	if age := time.Since(l.at); age < shortestMoment {
		return l.last
	} else if age > longestMoment {
		l.next()
		time.Sleep(shortestMoment)
	}
	l.last, l.at = l.next(), time.Now()
	return l.last
}
