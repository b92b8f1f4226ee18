//go:build linux

package agent

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"headroom/internal/machine/cgroup"
	"headroom/internal/machine/cputime"
)

const (
	// listEvery finds the pods of which the API server says nothing.
	listEvery = 30 * time.Second
	// minUsage is the CPUs below which a pod's waits are too few to go by.
	minUsage = 0.02
)

// ranking orders a node's pods by their use of CPU. It keeps their counters open, since to find and open them costs far more than a read.
type ranking struct {
	usages   map[cgroup.Pod]*usage
	listedAt time.Time
}

type usage struct {
	*cputime.Counter
	unit, total time.Duration
}

// next gives the CPU time since the last call.
func (u *usage) next() (time.Duration, error) {
	counts, err := u.Numbers("")
	before := u.total
	u.total = time.Duration(counts[0]) * u.unit
	return u.total - before, err
}

// busiest gives the pods that were in use over the time since the last call, the busiest first.
func (r *ranking) busiest(pods cgroup.Kubepods, elapsed time.Duration) []cgroup.Pod {
	used := map[cgroup.Pod]time.Duration{}
	for pod, u := range r.usages {
		if spent, err := u.next(); err != nil {
			u.Close()
			delete(r.usages, pod)
		} else if spent.Seconds() > minUsage*elapsed.Seconds() {
			used[pod] = spent
		}
	}
	if time.Since(r.listedAt) > listEvery {
		r.list(pods)
	}
	return slices.SortedFunc(maps.Keys(used), func(a, b cgroup.Pod) int { return cmp.Compare(used[b], used[a]) })
}

// invalidate has the pods listed at the next ranking.
func (r *ranking) invalidate() { r.listedAt = time.Time{} }

func (r *ranking) list(pods cgroup.Kubepods) {
	if r.listedAt = time.Now(); r.usages == nil {
		r.usages = map[cgroup.Pod]*usage{}
	}
	for _, pod := range pods.All() {
		if r.usages[pod] != nil {
			continue
		}
		path, unit := pods.Of(pod).UsageFile()
		if counter, err := cputime.Open(path); err == nil {
			r.usages[pod] = &usage{Counter: counter, unit: unit}
			_, _ = r.usages[pod].next() // a group that is gone fails again at the next ranking
		}
	}
}

func (r *ranking) close() {
	for _, u := range r.usages {
		u.Close()
	}
}
