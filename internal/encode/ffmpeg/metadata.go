package ffmpeg

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/video/media"
	"headroom/internal/video/recipe"
)

// metadata is a document in ffmpeg's ffmetadata format. Tags travel in one because arguments have a greatest length.
type metadata struct {
	text    []byte
	streams int
}

func newMetadata() *metadata { return &metadata{text: []byte(";FFMETADATA1\n")} }

var metadataEscape = strings.NewReplacer(`\`, `\\`, "=", `\=`, ";", `\;`, "#", `\#`, "[", `\[`, "\n", "\\\n", "\r", "\\\r", "\x00", "")

func (m *metadata) tag(name, text string) {
	if text == "" {
		return
	}
	m.text = fmt.Appendf(m.text, "%s=%s", metadataEscape.Replace(name), metadataEscape.Replace(text))
	// ffmpeg 5.1 takes a line's end for escaped even where the backslash before it is. A NUL ends the text too.
	if strings.HasSuffix(text, `\`) {
		m.text = append(m.text, 0)
	}
	m.text = append(m.text, '\n')
}

// stream adds the labels of a stream, and gives the options that put them on one of the output. The document is input number from.
func (m *metadata) stream(from, stream int, labels media.Labels) []string {
	m.text = append(m.text, "[STREAM]\n"...)
	m.tag("language", labels.Language)
	m.tag("title", labels.Title)
	for _, name := range slices.Sorted(maps.Keys(labels.Tags)) {
		m.tag(name, labels.Tags[name])
	}
	m.streams++
	return []string{"-map_metadata:s:" + strconv.Itoa(stream), fmt.Sprintf("%d:s:%d", from, m.streams-1)}
}

func (m *metadata) chapter(c media.Chapter) {
	m.text = fmt.Appendf(m.text, "[CHAPTER]\nTIMEBASE=1/1000000\nSTART=%d\nEND=%d\n", c.Start.Microseconds(), c.End.Microseconds())
	m.tag("title", c.Title)
}

// chapterSlack is a shift that nobody sees, such as the priming of audio makes.
const chapterSlack = 50 * time.Millisecond

// chapters gives the output's, or none where the source's can be copied with all their tags.
func (j Job) chapters(container *recipe.Container) (list []media.Chapter) {
	origin := j.Plan.Origin()
	if !container.ISO() {
		shift := j.matroskaShift()
		if origin -= shift; shift < chapterSlack && j.Plan.Timing.Trim == nil {
			return nil
		}
	}
	for _, c := range j.Plan.Chapters() {
		c.Start = max(0, c.Start-origin)
		c.End = max(c.Start, c.End-origin)
		list = append(list, c)
	}
	if !container.ISO() || len(list) == 0 {
		return list
	}
	// In MP4 a chapter is a sample of text that lasts until the next. The first is at zero, and one without text is lost.
	slices.SortStableFunc(list, func(a, b media.Chapter) int { return cmp.Compare(a.Start, b.Start) })
	for i := range list {
		list[i].Title = cmp.Or(list[i].Title, "Chapter "+strconv.Itoa(i+1))
		if i > 0 {
			list[i].Start = max(list[i].Start, list[i-1].Start+time.Millisecond)
			list[i-1].End, list[i].End = list[i].Start, max(list[i].End, list[i].Start)
		}
	}
	if list[0].Start >= chapterSlack {
		return slices.Insert(list, 0, media.Chapter{End: list[0].Start, Title: "Start"})
	}
	list[0].Start = 0
	return list
}
