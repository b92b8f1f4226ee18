package cgroup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const asidePrefix = "headroom-background-"

// Aside is an idle group that this process has made and moved into.
type Aside struct {
	// Dir is empty where it may not make one.
	Dir string
	// Outermost says that nothing on the machine competes with a group above it, so that it gives way to all.
	// Without a group, it says that of a thread in the idle class.
	Outermost bool
	home      string
}

// StepAside makes the group as near the top as it is allowed to: a weight counts only against a group's siblings.
// The limits of the groups that it leaves go with it.
func StepAside() Aside {
	own := Find("/")
	if len(own.cpu) == 0 {
		return Aside{}
	}
	top, limits := own.cpu[len(own.cpu)-1], own.Limits()
	v2 := Root(top).V2
	// A container's top is not the machine's.
	machineWide := exists(filepath.Join(top, "release_agent")) || v2 && !exists(filepath.Join(top, "cgroup.type"))
	for _, parent := range slices.Backward(own.cpu) {
		sweep(parent)
		dir := filepath.Join(parent, fmt.Sprint(asidePrefix, os.Getpid()))
		if os.Mkdir(dir, 0o755) != nil {
			continue
		}
		if enter(Group{Mount: dir, V2: v2, alone: true}, limits) == nil {
			return Aside{dir, machineWide && parent == top, own.cpu[0]}
		}
		_ = syscall.Rmdir(dir)
	}
	// At the top, the kernel may still give each terminal's session a group of its own.
	flat := len(own.cpu) == 1 || v2 && !slices.Contains(words(top, "cgroup.subtree_control"), "cpu")
	return Aside{Outermost: machineWide && flat && number(words("/proc/sys/kernel", "sched_autogroup_enabled"), 0) == 0}
}

func enter(g Group, limits Limits) error {
	err := g.SetIdle()
	if err != nil {
		err = g.SetLeastWeight()
	}
	if limits.CPUs > 0 {
		err = cmp.Or(err, g.SetQuota(limits.CPUs))
	}
	if limits.Memory > 0 && g.V2 { // in v1 it stays in its memory group
		err = cmp.Or(err, g.CapMemory(limits.Memory))
	}
	if err != nil {
		return err
	}
	return join(g.Mount, os.Getpid())
}

// sweep removes the groups of runs that were killed. The kernel refuses to remove one that is in use.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		number, ours := strings.CutPrefix(entry.Name(), asidePrefix)
		if pid, _ := strconv.Atoi(number); ours && (pid == os.Getpid() || !exists("/proc/"+number)) {
			_ = syscall.Rmdir(filepath.Join(parent, entry.Name()))
		}
	}
}

// Leave moves back, and removes the group.
func (a Aside) Leave() error {
	if a.Dir == "" {
		return nil
	}
	return errors.Join(join(a.home, os.Getpid()), syscall.Rmdir(a.Dir))
}
