// Package resctrl keeps one group in the kernel's file system for sharing out the L3 cache and the memory's bandwidth.
package resctrl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"headroom/internal/idle/colocate"
)

// FS is where resctrl is mounted, if it is.
type FS string

const group = "headroom-best-effort"

// Resources lists what can be shared out. It is empty where resctrl is not mounted.
func (f FS) Resources() (resources []colocate.Partitionable) {
	for line := range strings.Lines(f.read("schemata")) {
		name, domains, _ := strings.Cut(strings.TrimSpace(line), ":")
		r, highest := colocate.Partitionable{Name: name}, 0
		for domain := range strings.SplitSeq(domains, ";") {
			id, value, _ := strings.Cut(domain, "=")
			r.Domains, highest = append(r.Domains, number(id)), max(highest, number(value))
		}
		switch {
		case strings.HasPrefix(name, "L3"):
			r.Mask, _ = strconv.ParseUint(f.read("info", name, "cbm_mask"), 16, 64)
			r.Least = number(f.read("info", name, "min_cbm_bits"))
		case name == "MB" && highest < 1<<20: // under the mount option mba_MBps it is in MiB/s, of no known whole
			r.Least, r.Step = number(f.read("info", name, "min_bandwidth")), number(f.read("info", name, "bandwidth_gran"))
			r.Absolute = highest > 100 || f.read("info", name, "delay_linear") == "0"
		}
		if r.Mask != 0 || r.Step != 0 {
			resources = append(resources, r)
		}
	}
	return resources
}

// Set makes the group, and gives it its part.
func (f FS) Set(schemata string) error {
	if err := os.Mkdir(f.path(group), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return f.explain(err)
	}
	return f.explain(os.WriteFile(f.path(group, "schemata"), []byte(schemata), 0o644))
}

// Add moves threads into the group. Those that they start are then in it too.
func (f FS) Add(threads []int) error {
	members := strings.Fields(f.read(group, "tasks"))
	file, err := os.OpenFile(f.path(group, "tasks"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, thread := range threads {
		if !slices.Contains(members, strconv.Itoa(thread)) {
			_, _ = fmt.Fprintln(file, thread) // it may have ended; older kernels take one at a time
		}
	}
	return nil
}

// Remove gives the group's threads back to the default one. It is no error if there is none.
func (f FS) Remove() error { return f.explain(os.RemoveAll(f.path(group))) }

// explain adds the kernel's own account, such as that it is out of groups.
func (f FS) explain(err error) error {
	if status := f.read("info", "last_cmd_status"); err != nil && status != "" && status != "ok" {
		return fmt.Errorf("%w: %s", err, status)
	}
	return err
}

func (f FS) path(parts ...string) string { return filepath.Join(string(f), filepath.Join(parts...)) }

func (f FS) read(parts ...string) string {
	data, _ := os.ReadFile(f.path(parts...))
	return strings.TrimSpace(string(data))
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}
