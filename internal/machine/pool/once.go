package pool

import (
	"context"
	"os/exec"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
)

// RunOn runs one command to its end on some CPUs, or with none on those of this process.
func RunOn(cpus cpuset.CPUSet, cmd *exec.Cmd) error {
	if cpus.IsEmpty() {
		return cmd.Run()
	}
	slots := func() []placement.Slot { return []placement.Slot{{CPUs: cpus, Node: topology.None}} }
	task := Task{Run: func(_ context.Context, w *Worker) error { return w.Run(cmd, func() {}) }}
	return New(slots, 0).Submit(context.Background(), []Task{task}).Wait()
}
