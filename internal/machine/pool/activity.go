package pool

import (
	"slices"

	"k8s.io/utils/cpuset"
)

// Activity is what some CPUs are doing.
type Activity struct {
	// Client and Task are names. A process that has no slot has no task, and its CPUs are those that it is running on.
	Client, Task string
	CPUs         cpuset.CPUSet
}

// Activities lists the tasks that have their CPUs, and then the other processes that are not suspended.
func (p *Pool) Activities() (all []Activity) {
	p.mu.Lock()
	asides, suspended := map[int]string{}, map[*Worker]bool{}
	for _, own := range p.processes {
		if suspended[own.worker] = own.suspended; own.worker.aside() && !own.suspended {
			asides[own.Pid] = own.worker.queue.client.Name
		}
	}
	var shared []int
	for _, w := range p.running {
		if w.preempted || suspended[w] {
			continue
		}
		cpus := w.slot.CPUs // which changes only under the pool's lock
		if w.queue.exclusive(p.scheduler().slot(w)) == nil && !cpus.IsEmpty() {
			// It may run on any of these, so it is shown on as many as it has threads for.
			free := slices.DeleteFunc(cpus.List(), func(cpu int) bool { return slices.Contains(shared, cpu) })
			free = free[:min(len(free), max(1, w.queue.Threads))]
			cpus, shared = cpuset.New(free...), append(shared, free...)
		}
		all = append(all, Activity{w.queue.client.Name, w.task.Name, cpus})
	}
	p.mu.Unlock()
	for pid, client := range asides {
		all = append(all, Activity{Client: client, CPUs: runningOn(pid)})
	}
	return all
}

// Holds reports whether a client has work that waits for the CPUs, and no task that has some.
func (p *Pool) Holds(c *Client) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	own, suspended := func(w *Worker) bool { return w.queue.client == c }, map[*Worker]bool{}
	for _, process := range p.processes {
		if process.suspended && own(process.worker) {
			suspended[process.worker] = true
		}
	}
	return (len(suspended) > 0 || slices.ContainsFunc(p.waiting, own)) &&
		!slices.ContainsFunc(p.running, func(w *Worker) bool { return own(w) && !suspended[w] })
}

// Processes are the IDs of those that run for any client.
func (p *Pool) Processes() (pids []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, own := range p.processes {
		pids = append(pids, own.Pid)
	}
	return pids
}
