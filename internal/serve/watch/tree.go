package watch

import (
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	folders "headroom/internal/encode/library"
	"headroom/internal/serve/resource"
)

// tree is what is kept in memory of a library: its folders, and none of its files.
type tree struct {
	folders.Folder
	root   string
	top    *folder
	events *events
	// walk has the folders that are to be listed with all below them. The last is next.
	walk []*folder
	// timed has those that are to be listed again at some time, and earliest is no later than the first of those times.
	timed    map[*folder]time.Time
	earliest time.Time
	// unreadable says why each could not be listed.
	unreadable map[string]error
}

type folder struct {
	// name leads from the library's folder, whose own is empty.
	name     string
	children map[string]*folder
	// digest is of the listing that the rows are true to, or 0.
	digest int64
	// notBefore keeps a busy or a huge folder from being listed at each event.
	notBefore    time.Time
	listed, gone bool
}

func parentOf(name string) string {
	dir, _ := filepath.Split(name)
	return strings.TrimSuffix(dir, string(filepath.Separator))
}

// find gives nil for a folder that is not known, unless it is to add that.
func (t *tree) find(name string, add bool) *folder {
	if name == "" {
		return t.top
	}
	parent := t.find(parentOf(name), add)
	if parent == nil {
		return nil
	}
	if add && parent.children[name] == nil {
		if parent.children == nil {
			parent.children = map[string]*folder{}
		}
		parent.children[name] = &folder{name: name}
	}
	return parent.children[name]
}

// all gives a folder and those below it.
func (f *folder) all() iter.Seq[*folder] {
	return func(yield func(*folder) bool) {
		for left := []*folder{f}; len(left) > 0 && yield(left[0]); {
			left = slices.AppendSeq(left[1:], maps.Values(left[0].children))
		}
	}
}

// unwatch has a folder taken for a new one. A watch follows a folder that moves, and would go on telling of it by its old name.
func (t *tree) unwatch(moved *folder) {
	for f := range moved.all() {
		t.events.unwatch(filepath.Join(t.root, f.name))
		f.listed = false
	}
}

// revisit has a folder listed at a time, or as soon after it as it may be.
func (t *tree) revisit(f *folder, at time.Time) {
	if f == nil || at.IsZero() {
		return
	} else if at.Before(f.notBefore) {
		at = f.notBefore
	}
	if due, has := t.timed[f]; !has || at.Before(due) {
		t.timed[f] = at
	}
	if t.earliest.IsZero() || at.Before(t.earliest) {
		t.earliest = at
	}
}

// due gives the folders whose time has come, by their names. Each stays timed until it is listed.
func (t *tree) due(now time.Time) (found []*folder) {
	if t.earliest.IsZero() || t.earliest.After(now) {
		return nil
	}
	t.earliest = time.Time{}
	for f, at := range t.timed {
		if !at.After(now) {
			found = append(found, f)
		}
		if t.earliest.IsZero() || at.Before(t.earliest) {
			t.earliest = at
		}
	}
	slices.SortFunc(found, func(a, b *folder) int { return strings.Compare(a.name, b.name) })
	return found
}

func (t *tree) warnings() (all []string) {
	if t.events.failure != nil {
		all = append(all, t.events.failure.Error())
	}
	if len(t.unreadable) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(t.unreadable)))
		text := fmt.Sprintf("%s: %v, and its files are left as they were", resource.EscapePath(filepath.Join(t.root, first)), t.unreadable[first])
		if others := len(t.unreadable) - 1; others > 0 {
			text += fmt.Sprintf(", as in %d more folders", others)
		}
		all = append(all, text)
	}
	return all
}
