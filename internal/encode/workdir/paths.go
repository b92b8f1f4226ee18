package workdir

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"

	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
)

// Paths name a work directory, and the draft of its output, which must be on the output's file system.
// The draft lies in a private directory: the work directory, or one of its own.
type Paths struct {
	Dir, Draft, Output string
	// onDisk says that the draft is to be renamed to the output.
	onDisk bool
}

func inside(dir string) Paths {
	return Paths{Dir: dir, Draft: filepath.Join(dir, files.Draft("output"))}
}

func (p Paths) beside(output, holder string) Paths {
	if p.Output, p.onDisk = output, !files.IsRemote(output); p.onDisk {
		dir, _ := filepath.Split(output)
		p.Draft = inside(filepath.Join(dir, holder)).Draft
	}
	return p
}

// For is on one machine, below a directory if the job names one. Both are named for the output, so that a second run finds them.
func For(output, below string) Paths {
	if dir, name := filepath.Split(output); below == "" && !files.IsRemote(output) {
		return inside(filepath.Join(dir, files.Hidden(name))).beside(output, files.Hidden(name))
	}
	dir := filepath.Join(cmp.Or(below, store.CachedWork()), files.Hidden(files.Absolute(output))[1:])
	return inside(dir).beside(output, files.Draft(files.Hidden(dir)))
}

// Scratch is for a machine that only encodes, and so never touches the output.
func Scratch(below string) Paths {
	return inside(filepath.Join(cmp.Or(below, os.TempDir()), "headroom-"+rand.Text()))
}

// ForOneOfSeveral is for a machine that shares its chunks in a directory. Two joins at once must not write one draft.
func ForOneOfSeveral(output, scratch, shared string) Paths {
	return Scratch(scratch).beside(output, files.Draft(draftPrefix(shared)+rand.Text()))
}

func draftPrefix(shared string) string { return files.Hidden(shared) + "-" }

// RemoveDrafts removes those that ForOneOfSeveral has named.
func RemoveDrafts(output, shared string) {
	if output != "" && !files.IsRemote(output) {
		files.RemoveDrafts(filepath.Dir(output), draftPrefix(shared))
	}
}
