package cgroup

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// Find locates this process's groups. root is "/", or a directory that holds a copy of proc/ and sys/.
func Find(root string) Groups {
	proc, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return Groups{}
	}
	self, err := proc.Self()
	if err != nil {
		return Groups{}
	}
	memberships, _ := self.Cgroups()
	mounts, _ := self.MountInfo()
	return Groups{
		cpu:    lineage(root, "cpu", memberships, mounts),
		memory: lineage(root, "memory", memberships, mounts),
	}
}

// lineage lists a controller's directories, from the process's own group up to the mount point.
// A host can mount both versions at once; a controller that v1 has is then absent from v2.
func lineage(root, controller string, memberships []procfs.Cgroup, mounts []*procfs.MountInfo) []string {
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
		if err != nil || strings.HasPrefix(below, "..") {
			below = "."
		}
		for ; below != "."; below = filepath.Dir(below) {
			dirs = append(dirs, filepath.Join(root, mount.MountPoint, below))
		}
		return append(dirs, filepath.Join(root, mount.MountPoint))
	}
	return nil
}
