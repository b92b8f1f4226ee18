package verify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/internal/video/loss"
	"headroom/internal/video/media"
)

// chapterSlack allows for a muxer that moves its streams by an encoder's delay, and leaves the chapters.
const chapterSlack = 100 * time.Millisecond

// chapters are those to expect, on the source's clock.
func (r *Reference) chapters() []media.Chapter {
	if r.Trim != nil {
		return r.Source.ChaptersWithin(r.Trim.From, r.Trim.To)
	}
	return r.Source.ChapterList
}

// chapterCount also counts those of a version 1 plan, which lists none.
func (r *Reference) chapterCount() int {
	return r.Source.Chapters - len(r.Source.ChapterList) + len(r.chapters())
}

// compareChapters looks for each of the source's chapters, at its time and by its name.
// The output may have more, such as one that fills the time before a late first chapter.
func compareChapters(ref *Reference, out *File) []Fault {
	want, got := ref.chapters(), out.Source.ChapterList
	if len(got) < len(want) || ref.announced(loss.Chapters, loss.WholeFile) { // Quick counts them
		return nil
	}
	// No chapter of an output starts before its file does.
	moved := func(at time.Duration) time.Duration { return max(at-ref.start()+out.start(), out.Source.Start) }
	near := func(a, b time.Duration) bool { return (max(a, out.Source.Start) - b).Abs() <= chapterSlack }
	var faults []Fault
	for i, w := range want {
		at := max(0, w.Start-ref.start())
		wrong := func(format string, args ...any) {
			how := fmt.Sprintf(format, args...)
			faults = append(faults, fault(Metadata, "chapter %d (%s) %s", i+1, media.FormatTime(at), how).during(at, at))
		}
		starts := func(g media.Chapter) bool { return near(g.Start, moved(w.Start)) }
		named := func(g media.Chapter) bool {
			return w.Title == "" || strings.TrimSpace(g.Title) == strings.TrimSpace(w.Title)
		}
		// MP4 states no ends: a chapter lasts until the next, or until the end of the file.
		ends := func(g media.Chapter) bool {
			cutWithVideo := g.End > out.start()+ref.at(ref.frames())-chapterSlack && moved(w.End) > g.End
			return near(g.End, moved(w.End)) || !holdsLabels(out) || cutWithVideo
		}
		switch found := slices.IndexFunc(got, func(g media.Chapter) bool { return starts(g) && named(g) }); {
		case found >= 0 && !slices.ContainsFunc(got, func(g media.Chapter) bool { return starts(g) && named(g) && ends(g) }):
			wrong("ends %s from where it does in the source", media.FormatTime(got[found].End-moved(w.End)))
		case found >= 0:
		case slices.ContainsFunc(got, starts):
			wrong("has the title %s, not %q", quoteTitle(got[slices.IndexFunc(got, starts)].Title), w.Title)
		default:
			wrong("is missing, or starts at another time")
		}
	}
	if ref.Trim != nil { // one more may fill the time before the first
		for _, g := range got[min(len(got), len(want)+map[bool]int{false: 1}[holdsLabels(out) || len(want) == 0]):] {
			faults = append(faults, fault(Metadata, "its chapter %q is not one of those in the range", g.Title))
		}
	}
	return faults[:min(len(faults), mostStretches)]
}
