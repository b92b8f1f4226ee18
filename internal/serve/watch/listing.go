package watch

import (
	"cmp"
	"hash/fnv"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"headroom/internal/encode/job"
	folders "headroom/internal/encode/library"
	"headroom/internal/text/diag"
)

// listing is what one folder holds.
type listing struct {
	// entries are in the order of their names, as are the subfolders.
	entries    []entry
	subfolders []string
	// links are the paths of the symbolic ones.
	links []string
	// digest is of all that an entry has.
	digest int64
}

type entry struct {
	name string
	// mark changes with all else that bears on its outputs: its ctime, its namesakes, and its subtitles.
	size, modified, mark int64
	video                bool
	// err is why it cannot be read, or a job.Skip.
	err error
}

// list gives the entries that the engine's walk would.
func (w *worker) list(dir string) (found listing, _ error) {
	err := w.tree.List(dir, func(e folders.Entry, info fs.FileInfo) {
		seen := entry{name: filepath.Base(e.Name), video: e.Video, err: diag.Wrap(diag.SourceUnreadable, e.Err)}
		var outside error
		if e.Link {
			found.links, outside = append(found.links, e.Path), w.Bounds.Check(e.Path)
		}
		switch {
		case outside != nil:
			seen.video, seen.err = false, job.Skipf(diag.Ignored, "%v", outside)
		case e.Entered(info):
			found.subfolders = append(found.subfolders, e.Name)
			return
		case e.Skip != "":
			if seen.err = job.Skipf(diag.Ignored, "%s", e.Skip); w.Replace && info.IsDir() && !e.Link {
				hidden := folders.Links{}
				hidden.Find(e.Path, true)
				found.links = append(found.links, slices.Compact(slices.Sorted(maps.Values(hidden)))...)
			}
		case e.Err == nil:
			seen.size, seen.modified, seen.mark = info.Size(), info.ModTime().UnixNano(), changeTime(info)
		}
		found.entries, found.digest = append(found.entries, seen), mix(found.digest, hash(seen.name), seen.size, seen.modified, seen.mark)
	})
	found.digest = cmp.Or(mix(found.digest, w.rules.terms), 1)
	return found, err
}

// relate adds to the mark of each entry the others that bear on it.
func relate(entries []entry, subtitles bool) {
	namesakes, companions := map[int64]int64{}, map[int64]int64{}
	for _, e := range entries {
		if e.video {
			namesakes[hash(folders.Family(e.name))] += hash(e.name)
			continue
		}
		for name := strings.ToLower(e.name); subtitles && name != folders.Stem(name); {
			name = folders.Stem(name)
			companions[hash(name)] += mix(hash(e.name), e.size, e.modified)
		}
	}
	for i, e := range entries {
		if e.video {
			entries[i].mark = mix(e.mark, namesakes[hash(folders.Family(e.name))], companions[hash(strings.ToLower(folders.Stem(e.name)))])
		} else if folders.IsVideo(folders.Stem(e.name)) {
			entries[i].mark = mix(e.mark, namesakes[hash(folders.Family(e.name))])
		}
	}
}

// The rows hold what hash and mix give, so a change to either has every file judged again.
func hash(text string) int64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, text) // it cannot fail
	return int64(h.Sum64())
}

func mix(values ...int64) int64 {
	var sum uint64
	for _, v := range values {
		sum = (sum ^ uint64(v) + 1) * 0x9e3779b97f4a7c15
		sum ^= sum >> 32
	}
	return int64(sum)
}
