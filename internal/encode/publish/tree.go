package publish

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"headroom/internal/encode/job"
	"headroom/internal/encode/library"
	"headroom/internal/storage/files"
)

// Tree is all that a job was given to read. Nothing in it is written over, apart from a source by its
// replacement, and an output of Headroom's own that is still as it was made.
type Tree struct {
	// files has the Real names of the sources and the sidecars. Through a link, they can be anywhere.
	files  map[string]bool
	bySize map[int64][]fs.FileInfo
	// area is the libraries, and the directories that they link to. closed is those libraries that the output was not put inside.
	area, closed files.Area
	// links are found only for a job that replaces: those in the libraries, and those beside the files that were named.
	links    library.Links
	searched map[string]bool
}

// NewTree is an empty one.
func NewTree() *Tree {
	return &Tree{files: map[string]bool{}, bySize: map[int64][]fs.FileInfo{}, links: library.Links{}, searched: map[string]bool{}}
}

// AddLibrary adds a directory, with what a walk has found in it.
func (t *Tree) AddLibrary(root string, entries []library.Entry, spec job.Spec) {
	var own files.Area
	own.Add(root)
	if t.area.Add(root); spec.Output != "" && !own.Holds(spec.Output) {
		t.closed.Add(root)
	}
	for _, e := range entries {
		if t.files[files.Real(e.Path)] = true; e.Skip != "" && files.IsDir(e.Path) {
			t.area.Add(e.Path)
		}
	}
	if spec.Only != nil {
		t.addLinks(spec.Only.Links)
	} else if spec.Replace {
		t.links.Find(root, true)
	}
}

// addLinks takes those that a walk of all the library would have found.
func (t *Tree) addLinks(paths []string) {
	for _, path := range paths {
		t.links.Add(path)
		if t.files[files.Real(path)] = true; files.IsDir(path) {
			t.area.Add(path)
		}
	}
}

// AddSource adds a video.
func (t *Tree) AddSource(source files.File, spec job.Spec) {
	if t.files[files.Real(source.Name)] = true; source.Info != nil {
		t.bySize[source.Info.Size()] = append(t.bySize[source.Info.Size()], source.Info)
	}
	if dir := filepath.Dir(source.Name); spec.Replace && !t.searched[dir] {
		t.searched[dir] = true
		t.links.Find(dir, false)
	}
}

// isSource also knows one by a hard link.
func (t *Tree) isSource(info fs.FileInfo) bool {
	return slices.ContainsFunc(t.bySize[info.Size()], func(source fs.FileInfo) bool { return os.SameFile(source, info) })
}

// Holds reports whether a name lies among the sources.
func (t *Tree) Holds(name string) bool { return t.files[files.Real(name)] || t.area.Holds(name) }

// CheckIntrusion refuses a name that falls into a library by accident, as that of Show/Show/a does where Show is mirrored into its parent.
func (t *Tree) CheckIntrusion(name string) error {
	if t.closed.Holds(name) {
		return errAmongSources(name)
	}
	return nil
}

func errAmongSources(name string) error {
	return conflict("%s lies among the sources; choose another output", name)
}
