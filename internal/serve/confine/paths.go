package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"headroom/internal/serve/resource"
	"headroom/internal/storage/files"
	"headroom/internal/text/diag"
	"headroom/internal/text/redact"
)

// errOutside is the one answer for all that is out of reach, so that it tells nothing of what is there.
var errOutside = diag.Errorf(diag.OutsideRoots, "it leads outside the folders that this server may use; choose one below a root, or start the server with another `root`")

const (
	separator = string(filepath.Separator)
	// mostLinks is Linux's limit for one path.
	mostLinks = 40
	// workPrefix starts the names of work directories, whose plans a later run trusts.
	workPrefix = ".headroom-"
)

// Path is the absolute form of a name that a user gave in a field, if that is below a root. It need not exist.
// A relative name starts at the first root. Links stay in it, and the bytes that resource.EscapePath has escaped are restored.
func (b *Bounds) Path(field, name string) (string, error) {
	path, _, err := b.find(field, name)
	return path, err
}

// find is Path, and where that leads.
func (b *Bounds) find(field, name string) (path string, to target, err error) {
	switch {
	case name == "" || strings.ContainsRune(name, 0):
		return "", to, diag.Errorf(diag.InvalidRequest, "`%s` %q is not a path; name a file or a folder below a root", field, name)
	case isURL(name):
		return "", to, diag.Errorf(diag.InvalidRequest, "`%s` %s is a URL; name a file or a folder below a root", field, redact.Name(name))
	case filepath.IsAbs(name):
		path = filepath.Clean(name)
	default:
		path = filepath.Join(b.roots[0].name, name)
	}
	// A name that really holds what looks like an escape goes first.
	if to, err = b.resolve(path); err == nil && resource.UnescapePath(path) != path {
		if _, missing := os.Lstat(path); missing != nil {
			path = resource.UnescapePath(path)
			to, err = b.resolve(path)
		}
	}
	if err == nil && strings.Contains(separator+strings.ToLower(to.below), separator+workPrefix) {
		err = errOutside
	}
	if err != nil {
		return "", to, fmt.Errorf("`%s` %s: %w", field, resource.EscapePath(name), err)
	}
	return path, to, nil
}

// target is a path below a root, with no link in it.
type target struct {
	root  place
	below string
}

// resolve follows a clean, absolute path from its root. Each folder on the way must be within bounds, so that
// nothing outside decides the answer, and the entry that a rename would replace is inside too.
func (b *Bounds) resolve(path string) (target, error) {
	at, rest, found := b.start(path)
	if !found || path != filepath.Clean(path) && slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		return target{}, errOutside
	}
	links := mostLinks
	for name := range strings.SplitSeq(rest, separator) {
		next := filepath.Join(at, name)
		if at, found = b.follow(next, &links); !found || at != next && !b.isInside(at) {
			return target{}, errOutside
		}
	}
	for _, root := range b.roots {
		if below, inside := relative(root.resolved, at); inside {
			return target{root, below}, nil
		}
	}
	return target{}, errOutside
}

// start finds the root that a path names, in either spelling. Of several it takes the deepest, which a link may lead to.
func (b *Bounds) start(path string) (resolved, rest string, found bool) {
	for _, root := range b.roots {
		for _, spelling := range []string{root.name, root.resolved} {
			if below, inside := relative(spelling, path); inside && (!found || len(below) < len(rest)) {
				resolved, rest, found = root.resolved, below, true
			}
		}
	}
	return resolved, rest, found
}

func (b *Bounds) isInside(resolved string) bool {
	return slices.ContainsFunc(b.roots, func(root place) bool { _, inside := relative(root.resolved, resolved); return inside })
}

// follow gives where the last name of a path leads, also by a dangling link. The names before it are no links.
func (b *Bounds) follow(path string, links *int) (_ string, ok bool) {
	info, err := os.Lstat(path)
	switch {
	case b.isPrivate(path, info):
		return "", false
	case err != nil: // a path that is too long to look at can still be opened by way of a link
		return path, errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, fs.ErrPermission)
	case info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0: // a junction of Windows is irregular
		return path, true
	}
	to, err := os.Readlink(path)
	if *links--; err != nil || *links < 0 {
		return path, err != nil && info.Mode()&fs.ModeSymlink == 0
	}
	at, volume := filepath.Dir(path), filepath.VolumeName(to)
	if to = filepath.FromSlash(to[len(volume):]); volume != "" {
		at = volume + separator
	} else if strings.HasPrefix(to, separator) {
		at = filepath.VolumeName(at) + separator
	}
	for name := range strings.SplitSeq(to, separator) {
		if at, ok = b.follow(filepath.Join(at, name), links); !ok {
			return "", false
		}
	}
	return at, true
}

// isPrivate also knows a place under another name: by a mount, or in other letters where case does not count.
func (b *Bounds) isPrivate(path string, info fs.FileInfo) bool {
	return slices.ContainsFunc(b.private, func(p place) bool {
		// The number of a file that is gone, such as a key that was renewed, is soon another's.
		return p.holds(path) || os.SameFile(info, p.info) && files.Same(path, p.resolved)
	})
}

func (p place) holds(resolved string) bool {
	dir := p.resolved
	if runtime.GOOS != "linux" {
		dir, resolved = strings.ToLower(dir), strings.ToLower(resolved)
	}
	rest, below := strings.CutPrefix(resolved, strings.TrimSuffix(dir, separator))
	return below && (rest == "" || strings.HasPrefix(rest, separator))
}

func relative(dir, path string) (below string, inside bool) {
	below, err := filepath.Rel(dir, path)
	return below, err == nil && filepath.IsLocal(below)
}
