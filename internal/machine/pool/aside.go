package pool

import (
	"os/exec"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
)

// Aside runs the processes of a job that need no slot, such as those that probe and join. They keep to its CPUs,
// if it names some, and to its priority.
type Aside struct {
	CPUs     cpuset.CPUSet
	Priority Priority
}

// Run runs a command, calls started, and waits.
func (a Aside) Run(cmd *exec.Cmd, started func()) error {
	w := Worker{queue: &Queue{client: &Client{Priority: a.Priority}}, slot: placement.Slot{CPUs: a.CPUs, Node: topology.None}}
	return w.Run(cmd, started)
}

// RunOn runs one command to its end on some CPUs, or with none on those of this process.
func RunOn(cpus cpuset.CPUSet, cmd *exec.Cmd) error {
	if cpus.IsEmpty() {
		return cmd.Run()
	}
	return Aside{CPUs: cpus}.Run(cmd, func() {})
}
