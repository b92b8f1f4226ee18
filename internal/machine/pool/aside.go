package pool

import (
	"os/exec"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
)

// Aside runs the processes of a client that need no slot, such as those that probe, join and check. They start at once,
// keep to its CPUs, and are suspended while those are needed at a higher priority.
type Aside struct {
	queue *Queue
	// Light says that they mostly wait, so that none of a lower priority has to.
	Light bool
}

// Aside makes one.
func (p *Pool) Aside(client *Client) Aside { return Aside{queue: &Queue{pool: p, client: client}} }

func (a Aside) worker() *Worker {
	return &Worker{queue: a.queue, light: a.Light, slot: placement.Slot{CPUs: a.queue.client.CPUs, Node: topology.None}}
}

func (w *Worker) aside() bool { return w.batch == nil }

// Run runs a command, calls started, and waits.
func (a Aside) Run(cmd *exec.Cmd, started func()) error { return a.worker().Run(cmd, started) }

// SuspendedSince is the Worker's.
func (a Aside) SuspendedSince(since time.Time) bool { return a.worker().SuspendedSince(since) }

// RunOn runs one command to its end on some CPUs, or with none on those of this process.
func RunOn(cpus cpuset.CPUSet, cmd *exec.Cmd) error {
	if cpus.IsEmpty() {
		return cmd.Run()
	}
	return New(0).Aside(&Client{CPUs: cpus}).Run(cmd, func() {})
}
