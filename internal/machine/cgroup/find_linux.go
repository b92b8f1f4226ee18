package cgroup

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// Find locates this process's groups. root is "/", or a directory that holds a copy of proc/ and sys/.
func Find(root string) Groups { return find(root, procfs.FS.Self, true) }

// Of locates another process's groups, as far as this process can see them.
func Of(root string, pid int) Groups {
	return find(root, func(proc procfs.FS) (procfs.Proc, error) { return proc.Proc(pid) }, false)
}

func find(root string, pick func(procfs.FS) (procfs.Proc, error), own bool) Groups {
	proc, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return Groups{}
	}
	process, err := pick(proc)
	if err != nil {
		return Groups{}
	}
	memberships, _ := process.Cgroups()
	// The kernel writes anyone's groups as the reader sees them, so the reader's mounts apply.
	var mounts []*procfs.MountInfo
	if self, err := proc.Self(); err == nil {
		mounts, _ = self.MountInfo()
	}
	g := Groups{cpu: lineage(root, "cpu", memberships, mounts, own), memory: lineage(root, "memory", memberships, mounts, own)}
	for _, membership := range memberships {
		g.Pod = cmp.Or(g.Pod, podOf(membership.Path))
	}
	return g
}

// lineage lists a controller's directories, from the process's own group up to the mount point.
// A host can mount both versions at once; a controller that v1 has is then absent from v2.
func lineage(root, controller string, memberships []procfs.Cgroup, mounts []*procfs.MountInfo, own bool) []string {
	at := slices.IndexFunc(memberships, func(g procfs.Cgroup) bool { return slices.Contains(g.Controllers, controller) })
	v1 := at >= 0
	if !v1 {
		if at = slices.IndexFunc(memberships, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 }); at < 0 {
			return nil
		}
	}
	var dirs []string
	for _, mount := range mounts {
		if _, has := mount.SuperOptions[controller]; v1 && (mount.FSType != "cgroup" || !has) || !v1 && mount.FSType != "cgroup2" {
			continue
		}
		// In a container the mount shows only a subtree, and the group's path may lie outside it.
		below, err := filepath.Rel(mount.Root, memberships[at].Path)
		if err != nil || strings.HasPrefix(below, "..") || strings.HasPrefix(memberships[at].Path, "/..") {
			if !own {
				continue
			}
			below = "."
		}
		for ; below != "."; below = filepath.Dir(below) {
			dirs = append(dirs, filepath.Join(root, mount.MountPoint, below))
		}
		return append(dirs, filepath.Join(root, mount.MountPoint))
	}
	return nil
}
