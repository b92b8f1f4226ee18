package pool

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"k8s.io/utils/cpuset"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
	"headroom/test/testenv"
)

func output(t *testing.T, slot placement.Slot, file string) string {
	t.Helper()
	var out strings.Builder
	cmd := exec.Command("cat", file)
	cmd.Stdout = &out
	task := Task{Run: func(_ context.Context, w *Worker) error { return w.Run(cmd, func() {}) }}
	if err := On(slot).Submit(t.Context(), []Task{task}).Wait(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestChildIsPinnedAndParentIsNot(t *testing.T) {
	before := Allowed()
	last := before.List()[before.Size()-1]
	status := output(t, placement.Slot{CPUs: cpuset.New(last), Node: topology.None}, "/proc/self/status")
	if !strings.Contains(status, fmt.Sprintf("Cpus_allowed_list:\t%d\n", last)) || !Allowed().Equals(before) {
		t.Errorf("the parent may use %s; the child:\n%s", Allowed(), status)
	}
}

func TestChildPrefersItsNode(t *testing.T) {
	m, err := topology.Read(os.DirFS("/"))
	if _, _, refused := unix.RawSyscall(unix.SYS_SET_MEMPOLICY, 0, 0, 0); err != nil || refused != 0 {
		testenv.Missing(t, "set_mempolicy, which a kernel or a container's seccomp profile may deny")
	}
	node := m.CPUs[len(m.CPUs)-1].Node
	if maps := output(t, placement.Slot{CPUs: Allowed(), Node: node}, "/proc/self/numa_maps"); !strings.Contains(maps, fmt.Sprint(" prefer:", node)) {
		t.Errorf("the child has\n%s", maps)
	}
}

func TestRefusedPinningIsNoError(t *testing.T) {
	if output(t, placement.Slot{CPUs: cpuset.New(8000), Node: 1000}, "/proc/self/status") == "" {
		t.Error("the child did not run")
	}
}
