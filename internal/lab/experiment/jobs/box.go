package jobs

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"

	"headroom/internal/lab/experiment/study"
	"headroom/internal/machine/cgroup"
)

// NeedsGroups reports whether a setting can run on a machine only where cgroups can be made.
func NeedsGroups(s study.Setting) bool { return s.Ceiling() > 0 || s.Memory > 0 }

// box holds one worker. Where cgroups can be made, every encode gets one, so that all pay the same to start.
// Beside a service they get none unless they must: priorities hold only within a group.
func (o Order) box() (cgroup.Box, error) {
	switch {
	case o.InPod:
		return cgroup.Own(), nil
	case NeedsGroups(o.Setting):
		return newBox(o.Setting)
	case o.Encode == nil || o.Endless:
		return cgroup.Box{}, nil
	}
	box, _ := newBox(o.Setting)
	return box, nil
}

// newBox limits a worker as a kubelet would a container.
func newBox(s study.Setting) (cgroup.Box, error) {
	box, err := cgroup.NewBox("headroom-experiment-", cgroup.Size{Weight: cmp.Or(s.CPUs, 1), Quota: s.Ceiling(), Memory: s.Memory})
	if err != nil {
		err = fmt.Errorf("it needs a cgroup, and none can be made (%w); on Linux, run as root or under 'systemd-run --user --scope'", err)
	}
	return box, err
}

// hold puts a shell before the program, which becomes the program only on a call of admit. So no thread or child
// starts outside the box, or before pin has run: on v2, a move to another group can undo a process's affinity.
func hold(cmd *exec.Cmd, box cgroup.Box) (admit func(pin func()) error, err error) {
	if !box.Made {
		return func(func()) error { return nil }, nil
	}
	waiting, gate, err := os.Pipe()
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `read -r _ <&3 && exec "$@" 3<&-`, "sh", cmd.Path}, cmd.Args[1:]...)
	cmd.ExtraFiles = []*os.File{waiting}
	return func(pin func()) error {
		defer gate.Close()
		defer waiting.Close()
		if err := box.Admit(cmd.Process.Pid); err != nil {
			return fmt.Errorf("it cannot enter its cgroup: %w", err)
		}
		pin()
		_, err := gate.WriteString("\n")
		return err
	}, err
}
