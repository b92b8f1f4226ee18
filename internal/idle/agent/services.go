//go:build linux

package agent

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"headroom/api/v1alpha1"
	"headroom/internal/idle/colocate"
	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/cputime"
)

// To read every thread of a node at each tick would cost more than the agent may. So it watches a sample.
const (
	rankEvery      = 2 * time.Second
	watchedPods    = 8
	watchedThreads = 16
)

// services follows the waits of the busiest pods that share CPUs with best-effort work.
type services struct {
	ranking
	// since is the time since they were ranked.
	since   time.Duration
	watched map[cgroup.Pod]*service
}

type service struct {
	group    cgroup.Group
	threads  map[int]*thread
	pressure *cputime.Counter
	// stalled is in microseconds, and throttled in periods.
	stalled, throttled int64
}

type thread struct {
	*cputime.Counter
	// counts are the nanoseconds that it has run and waited, and the times that it has had a CPU.
	counts [3]int64
	active bool
}

var hasRunQueueDelay = sync.OnceValue(func() bool {
	own, err := cputime.Open("/proc/self/schedstat")
	if err != nil {
		return false
	}
	defer own.Close()
	counts, _ := own.Numbers("")
	return counts[2] > 0 // some kernels have the file, and count only under a sysctl
})

func (a *agent) hasPressure() bool {
	pressure, err := cputime.Open(a.cgroups.PressureFile())
	if err == nil {
		defer pressure.Close()
		_, err = pressure.Numbers("total=")
	}
	return err == nil
}

func (s *services) read(pods cgroup.Kubepods, budget v1alpha1.Budget, elapsed time.Duration, ignored func(uid string) bool) (worst colocate.Contention) {
	for _, service := range s.watched {
		now := service.read(elapsed)
		// A pod that waits for its own quota to be filled again is not waiting for best-effort work.
		if colocate.Exceeded(budget, now) != colocate.Nothing && service.wasThrottled() {
			continue
		}
		worst.RunQueueDelay, worst.Pressure = max(worst.RunQueueDelay, now.RunQueueDelay), max(worst.Pressure, now.Pressure)
	}
	if s.since += elapsed; s.since >= rankEvery || s.watched == nil {
		s.rank(pods, ignored)
	}
	return worst
}

func (s *services) rank(pods cgroup.Kubepods, ignored func(uid string) bool) {
	busiest := slices.DeleteFunc(s.busiest(pods, s.since), func(pod cgroup.Pod) bool { return ignored(pod.UID) })
	watched := map[cgroup.Pod]*service{}
	for _, pod := range busiest[:min(len(busiest), watchedPods)] {
		if watched[pod] = s.watched[pod]; watched[pod] == nil {
			watched[pod] = &service{group: pods.Of(pod), threads: map[int]*thread{}}
			watched[pod].pressure, _ = cputime.Open(pods.Of(pod).PressureFile())
		}
		delete(s.watched, pod)
		watched[pod].resample()
	}
	s.unwatch()
	s.since, s.watched = 0, watched
}

// resample keeps the threads that have run, and tries others in place of the rest.
func (s *service) resample() {
	for id, t := range s.threads {
		if !t.active {
			t.Close()
			delete(s.threads, id)
		}
		t.active = false
	}
	all := s.group.Threads()
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for _, id := range all {
		if s.threads[id] != nil || len(s.threads) >= watchedThreads {
			continue
		}
		if counter, err := cputime.Open(fmt.Sprintf("/proc/%d/task/%[1]d/schedstat", id)); err == nil {
			counts, _ := counter.Numbers("")
			s.threads[id] = &thread{Counter: counter, counts: counts}
		}
	}
}

func (s *service) read(elapsed time.Duration) (now colocate.Contention) {
	var waited, turns int64
	for _, t := range s.threads {
		if counts, err := t.Numbers(""); err == nil && counts[2] > t.counts[2] {
			waited, turns, t.counts, t.active = waited+counts[1]-t.counts[1], turns+counts[2]-t.counts[2], counts, true
		}
	}
	now.RunQueueDelay = time.Duration(waited / max(1, turns))
	if s.pressure != nil {
		counts, err := s.pressure.Numbers("total=")
		if err == nil && s.stalled > 0 {
			now.Pressure = float64(counts[0]-s.stalled) / float64(elapsed.Microseconds())
		}
		s.stalled = counts[0]
	}
	return now
}

func (s *service) wasThrottled() bool {
	before := s.throttled
	s.throttled = s.group.Throttled()
	return s.throttled != before
}

func (s *services) unwatch() {
	for _, service := range s.watched {
		service.pressure.Close()
		for _, t := range service.threads {
			t.Close()
		}
	}
}

func (s *services) close() {
	s.unwatch()
	s.ranking.close()
	*s = services{}
}
