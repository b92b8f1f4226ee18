// Package process lists the programs that run on a machine, whoever started them. It only reads, and a
// copy of another machine's proc/ serves as well as the real one.
package process

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/topology"
)

// Process is a running program.
type Process struct {
	PID int
	// Name is the last part of the path that it was started by.
	Name string
	// Args follow the name. They can hold secrets, such as a signed URL, and are not for printing.
	Args []string

	dir string
}

// All lists the processes that may be seen, by rising PID. root is "/", or a directory that holds proc/.
// Kernel threads and zombies have no command line, and are left out.
func All(root string) []Process {
	entries, _ := os.ReadDir(filepath.Join(root, "proc"))
	var all []Process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		dir := filepath.Join(root, "proc", entry.Name())
		if line, _ := os.ReadFile(filepath.Join(dir, "cmdline")); len(line) > 0 {
			words := strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
			all = append(all, Process{pid, path.Base(words[0]), words[1:], dir})
		}
	}
	slices.SortFunc(all, func(a, b Process) int { return a.PID - b.PID })
	return all
}

// Root is where its absolute paths start, as it may have mounts of its own.
func (p Process) Root() string { return filepath.Join(p.dir, "root") }

// Cwd is its working directory.
func (p Process) Cwd() string { return filepath.Join(p.dir, "cwd") }

var statusLine = regexp.MustCompile(`(?m)^(Threads|Cpus_allowed_list):\s+(\S+)$`)

// Threads counts its threads, and gives the CPUs that any of them may run on. The count is 0 once it has ended.
func (p Process) Threads() (count int, cpus cpuset.CPUSet) {
	// x265 moves its threads off the main thread's CPUs.
	files := []string{"status"}
	tasks, _ := os.ReadDir(filepath.Join(p.dir, "task"))
	for _, task := range tasks {
		files = append(files, filepath.Join("task", task.Name(), "status"))
	}
	seen := map[string]bool{}
	for _, file := range files {
		status, _ := os.ReadFile(filepath.Join(p.dir, file))
		for _, line := range statusLine.FindAllStringSubmatch(string(status), 2) {
			if line[1] == "Threads" {
				count, _ = strconv.Atoi(line[2])
			} else if !seen[line[2]] {
				own, _ := topology.ParseCPUs(line[2])
				seen[line[2]], cpus = true, cpus.Union(own)
			}
		}
	}
	return count, cpus
}
