package files

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"headroom/internal/storage/bucket"
)

// Below is the path or the URL of a name in a directory or a prefix.
func Below(dir, name string) string {
	if IsRemote(dir) {
		return bucket.Join(dir, filepath.ToSlash(name))
	}
	return filepath.Join(dir, name)
}

// Beside is the path or the URL of a name in the same directory as a file.
func Beside(file, name string) string {
	if IsRemote(file) {
		return file[:strings.LastIndex(file, "/")+1] + name
	}
	return filepath.Join(filepath.Dir(file), name)
}

// Absolute is a name that means the same in any working directory.
func Absolute(name string) string {
	if IsRemote(name) {
		return name
	}
	whole, _ := filepath.Abs(name)
	return cmp.Or(whole, name)
}

// Real is the one name of the place that a path or a URL leads to, as far as that exists.
func Real(name string) string {
	if IsWeb(name) {
		return name
	} else if IsRemote(name) {
		return "s3" + name[len("s3"):]
	}
	if !filepath.IsAbs(name) && runtime.GOOS != "windows" { // Abs would take "link/.." for the directory of the link
		here, _ := os.Getwd()
		name = here + "/" + name
	}
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return Absolute(resolved)
	}
	dir, base := filepath.Split(strings.TrimRight(filepath.FromSlash(name), string(filepath.Separator)))
	if base == "" {
		return Absolute(name)
	}
	return filepath.Join(Real(cmp.Or(dir, ".")), base)
}

// Entry is Real for a name itself, and not what it leads to if it is a link.
func Entry(name string) string {
	if IsRemote(name) {
		return Real(name)
	}
	dir, base := filepath.Split(name)
	return filepath.Join(Real(cmp.Or(dir, ".")), base)
}

// IsDir reports whether a path is that of a directory on a disk.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Same reports whether two paths lead to one file on a disk.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Hidden is the name of a file or directory of Headroom's own that belongs to something else.
func Hidden(of string) string { return fmt.Sprintf(".headroom-%.6x", sha256.Sum256([]byte(of))) }

// Draft is the name under which to write a file until it is whole.
func Draft(name string) string { return name + ".part" }

// RemoveDrafts removes the drafts in a directory whose names start with a prefix.
func RemoveDrafts(dir, prefix string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, Draft("")) {
			_ = os.RemoveAll(filepath.Join(dir, name))
		}
	}
}
