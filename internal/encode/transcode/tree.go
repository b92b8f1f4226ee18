package transcode

import (
	"fmt"
	"path/filepath"

	"headroom/internal/encode/library"
	"headroom/internal/storage/files"
)

// tree is all that a run was given to read. Nothing in it is written over, apart from a source by its
// replacement, and an output of Headroom's own that is still as it was made.
type tree struct {
	// files has the Real names of the sources and the sidecars. Through a link, they can be anywhere.
	files map[string]bool
	// area is the libraries, and the directories that they link to. closed is those libraries that the output was not put inside.
	area, closed files.Area
	// links are found only for --replace: those in the libraries, and those beside the files that were named.
	links    library.Links
	searched map[string]bool
}

func newTree() tree {
	return tree{files: map[string]bool{}, links: library.Links{}, searched: map[string]bool{}}
}

func (t *tree) addLibrary(root string, entries []library.Entry, request Request) {
	var own files.Area
	own.Add(root)
	if t.area.Add(root); request.Output != "" && !own.Holds(request.Output) {
		t.closed.Add(root)
	}
	for _, e := range entries {
		if t.files[files.Real(e.Path)] = true; e.Skip != "" && files.IsDir(e.Path) {
			t.area.Add(e.Path)
		}
	}
	if request.Replace {
		t.links.Find(root, true)
	}
}

func (t *tree) addFile(path string, request Request) {
	t.files[files.Real(path)] = true
	if dir := filepath.Dir(path); request.Replace && !t.searched[dir] {
		t.searched[dir] = true
		t.links.Find(dir, false)
	}
}

func (t *tree) holds(name string) bool { return t.files[files.Real(name)] || t.area.Holds(name) }

// checkIntrusion refuses a name that falls into a library by accident, as that of Show/Show/a does where Show is mirrored into its parent.
func (t *tree) checkIntrusion(name string) error {
	if t.closed.Holds(name) {
		return errAmongSources(name)
	}
	return nil
}

func errAmongSources(name string) error {
	return fmt.Errorf("%s lies among the sources; choose another output", name)
}
