package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"headroom/internal/storage/bucket"
)

// Area is some directories and prefixes, with all that lies below them. The zero value is empty.
// A directory is known by what it is, since its name tells nothing of a second mount, or of a spelling in another case.
type Area struct {
	dirs     []fs.FileInfo
	prefixes []string
}

// Add takes in a directory or a prefix.
func (a *Area) Add(name string) {
	if IsRemote(name) {
		a.prefixes = append(a.prefixes, bucket.Join(Real(name), ""))
	} else if info, err := os.Stat(name); err == nil {
		a.dirs = append(a.dirs, info)
	}
}

// Holds reports whether a name, which need not exist, lies in the area or leads into it.
func (a *Area) Holds(name string) bool {
	if IsRemote(name) {
		return slices.ContainsFunc(a.prefixes, func(prefix string) bool { return strings.HasPrefix(bucket.Join(Real(name), ""), prefix) })
	}
	if len(a.dirs) == 0 {
		return false
	}
	return slices.ContainsFunc(append(lineage(Entry(name)), lineage(Real(name))...), func(dir fs.FileInfo) bool { return among(a.dirs, dir) })
}

// lineage is what exists of a Real path and the directories above it.
func lineage(path string) (infos []fs.FileInfo) {
	for below := ""; below != path; below, path = path, filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil {
			infos = append(infos, info)
		}
	}
	return infos
}

func among(infos []fs.FileInfo, info fs.FileInfo) bool {
	return slices.ContainsFunc(infos, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
}
