// Package cgroup owns the control groups, v1 and v2: it reads the limits on a process, and sets those of a pod or a worker.
// A process's cpuset needs no reading: the kernel folds it into its affinity.
package cgroup

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Limits are the tightest of the process's own group and of every group above it. Zero means none.
type Limits struct {
	// CPUs is the quota: the CPU time allowed for each second.
	CPUs float64
	// Memory is the number of bytes still to be had, counting the file cache as free.
	Memory int64
}

// Groups are the directories whose limits apply to a process.
type Groups struct {
	cpu, memory []string
	// Pod is the zero Pod outside Kubernetes, and inside a container that has a cgroup namespace.
	Pod Pod
}

// Limits reads the limits as they stand now.
func (g Groups) Limits() Limits {
	var limits Limits
	for _, dir := range g.cpu {
		limits.CPUs = tighter(limits.CPUs, quota(dir))
	}
	for _, dir := range g.memory {
		limits.Memory = tighter(limits.Memory, memoryLeft(dir))
	}
	return limits
}

// Throttling counts the periods in which a group had work, and those in which it used up its quota.
type Throttling struct {
	// Group is the last part of its path.
	Group string
	// Quota is the group's own, in CPUs.
	Quota              float64
	Periods, Throttled int64
}

// Throttling reads the counts of each group that has a quota, from the process's own upwards.
func (g Groups) Throttling() []Throttling {
	var all []Throttling
	for _, dir := range g.cpu {
		if cpus := quota(dir); cpus > 0 {
			stats := words(dir, "cpu.stat")
			all = append(all, Throttling{filepath.Base(dir), cpus, statistic(stats, "nr_periods"), statistic(stats, "nr_throttled")})
		}
	}
	return all
}

func quota(dir string) float64 {
	fields := words(dir, "cpu.max")
	if fields == nil {
		fields = append(words(dir, "cpu.cfs_quota_us"), words(dir, "cpu.cfs_period_us")...)
	}
	if allowed, period := number(fields, 0), number(fields, 1); allowed > 0 && period > 0 {
		return float64(allowed) / float64(period)
	}
	return 0
}

// unlimited is below how v1 spells "no limit": as the largest whole number of pages.
const unlimited = 1 << 60

func memoryLeft(dir string) int64 {
	stats := words(dir, "memory.stat")
	stat := func(name string) int64 { return statistic(stats, name) }
	limit := tighter(number(words(dir, "memory.max"), 0), number(words(dir, "memory.high"), 0))
	used := number(words(dir, "memory.current"), 0) - stat("inactive_file") - stat("active_file")
	if v1 := number(words(dir, "memory.limit_in_bytes"), 0); v1 > 0 {
		// The hierarchical limit also covers groups above the ones that a container can see.
		limit = tighter(v1, stat("hierarchical_memory_limit"))
		used = number(words(dir, "memory.usage_in_bytes"), 0) - stat("total_inactive_file") - stat("total_active_file")
	}
	if limit == 0 || limit > unlimited {
		return 0
	}
	return max(1, limit-max(0, used))
}

func words(dir, name string) []string {
	data, err := readFile(filepath.Join(dir, name))
	if err != nil {
		return nil
	}
	return strings.Fields(string(data))
}

func statistic(words []string, name string) int64 {
	if at := slices.Index(words, name); at >= 0 {
		return number(words, at+1)
	}
	return 0
}

// number is the word at a position as a positive number, or 0: "max" and -1 both mean no limit.
func number(words []string, at int) int64 {
	if at >= len(words) {
		return 0
	}
	n, _ := strconv.ParseInt(words[at], 10, 64)
	return max(0, n)
}

func tighter[T int64 | float64](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
