package cgroup

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

// Box holds some processes to a share of the CPUs and the memory, as a container's group does.
// In v2 its two groups are one. The zero Box limits and counts nothing.
type Box struct {
	cpu, memory Group
	// Made says that this process made it, and so has to admit each process, and to remove it.
	Made bool
}

// Size is a Box's weight and quota, both in CPUs, and its bytes of memory. A limit of 0 is none.
type Size struct {
	Weight, Quota float64
	Memory        int64
}

func groupAt(dir string) Group { return Group{Mount: dir, V2: Root(dir).V2, alone: true} }

// Own is the Box that this process is in.
func Own() Box {
	if own := Find("/"); len(own.cpu) > 0 && len(own.memory) > 0 {
		return Box{cpu: groupAt(own.cpu[0]), memory: groupAt(own.memory[0])}
	}
	return Box{}
}

// NewBox makes one as near to this process's own as it can have limits. Its name starts with a prefix.
func NewBox(prefix string, size Size) (Box, error) {
	own := Find("/")
	if len(own.cpu) == 0 || len(own.memory) == 0 {
		return Box{}, errors.New("this system has none")
	}
	dir, err := os.MkdirTemp(delegating(own.cpu), prefix)
	if err != nil {
		return Box{}, err
	}
	b := Box{groupAt(dir), groupAt(dir), true}
	if !b.cpu.V2 {
		b.memory.Mount, err = os.MkdirTemp(own.memory[0], prefix)
	}
	if err == nil {
		err = errors.Join(b.cpu.setWeight(size.Weight), b.cpu.SetQuota(size.Quota), b.memory.capWithSwap(size.Memory))
	}
	if err != nil {
		b.Remove()
		return Box{}, err
	}
	return b, nil
}

// delegating is the first of a lineage whose children can have limits. In v2 that is never one with processes, but for the top.
func delegating(lineage []string) string {
	for _, dir := range lineage {
		if enabled := words(dir, "cgroup.subtree_control"); !Root(dir).V2 || slices.Contains(enabled, "cpu") && slices.Contains(enabled, "memory") {
			return dir
		}
	}
	return lineage[len(lineage)-1]
}

// setWeight is in proportion to a request, on each version's scale.
func (g Group) setWeight(cpus float64) error {
	weight := min(max(2, int(cpus*1024)), 262144)
	if g.V2 {
		weight = min(max(1, weight*100/1024), 10_000)
	}
	return set(g.file("cpu.shares", "cpu.weight"), fmt.Sprint(weight))
}

func (g Group) capWithSwap(bytes int64) error {
	if bytes == 0 {
		return nil
	}
	err := g.CapMemory(bytes)
	if g.V2 {
		bytes = 0 // v1 counts memory and swap together
	}
	_ = set(g.file("memory.memsw.limit_in_bytes", "memory.swap.max"), fmt.Sprint(bytes)) // a kernel that does not count swap lacks the file
	return err
}

func (b Box) dirs() []string {
	return slices.DeleteFunc(slices.Compact([]string{b.cpu.Mount, b.memory.Mount}), func(dir string) bool { return dir == "" })
}

// Admit moves a process in.
func (b Box) Admit(pid int) error {
	for _, dir := range b.dirs() {
		if err := join(dir, pid); err != nil {
			return err
		}
	}
	return nil
}

// Throttled is the time for which the quota has held it back, summed over the CPUs.
func (b Box) Throttled() (total time.Duration, known bool) {
	name, unit := "throttled_time", time.Nanosecond
	if b.cpu.V2 {
		name, unit = "throttled_usec", time.Microsecond
	}
	if b == (Box{}) {
		return 0, false
	}
	stats := b.cpu.words("cpu.stat", "cpu.stat")
	return time.Duration(statistic(stats, name)) * unit, slices.Contains(stats, name)
}

// OOMKills counts the processes that the kernel has killed in it for want of memory.
func (b Box) OOMKills() int64 {
	if b == (Box{}) {
		return 0
	}
	return statistic(b.memory.words("memory.oom_control", "memory.events"), "oom_kill")
}

// Remove does nothing to a Box that was not made here. It first kills what is left in it.
func (b Box) Remove() {
	for _, dir := range b.dirs() {
		for tries := 0; b.Made && tries < 100; tries++ {
			if err := os.Remove(dir); err == nil || Gone(err) {
				break
			}
			pids := words(dir, "cgroup.procs")
			for i := range pids {
				kill(int(number(pids, i)))
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
}

// kill passes over 0, as which a process outside the reader's PID namespace shows.
func kill(pid int) {
	if pid == 0 {
		return
	}
	if process, err := os.FindProcess(pid); err == nil {
		_ = process.Kill() // it may have ended
		_ = process.Release()
	}
}
