package rule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// findings are the conditions that have held, and the first that has not, in words.
type findings struct {
	held []string
	miss string
}

func (f *findings) add(holds bool, held, missed string) {
	if holds {
		f.held = append(f.held, held)
	} else {
		f.miss = cmp.Or(f.miss, missed)
	}
}

func (m Match) readsHeader() bool {
	for q := range m.Ranges {
		if !q.listed {
			return true
		}
	}
	return len(m.Codecs)+len(m.Languages) > 0 || m.HDR != nil || m.Interlaced != nil
}

func (m Match) byListing(file File) (found findings) {
	if len(m.Paths) > 0 {
		at := slices.IndexFunc(m.Paths, func(g Glob) bool { return g.Matches(file) })
		found.add(at >= 0, "its path matches "+m.Paths[max(0, at)].text, "its path does not match")
	}
	m.measure(&found, file, Header{}, true)
	return found
}

func (m Match) byHeader(found *findings, file File, h Header) {
	if len(m.Codecs) > 0 {
		is := "its codec is " + cmp.Or(h.Codec, "not known")
		found.add(slices.Contains(m.Codecs, h.Codec), is, is)
	}
	if m.HDR != nil {
		is := map[bool]string{true: "it is HDR", false: "it is SDR"}[h.HDR]
		found.add(*m.HDR == h.HDR, is, is)
	}
	if m.Interlaced != nil {
		is := map[bool]string{true: "it is interlaced", false: "it is progressive"}[h.Interlaced]
		found.add(*m.Interlaced == h.Interlaced, is, is)
	}
	if len(m.Languages) > 0 {
		at := slices.IndexFunc(m.Languages, func(code string) bool { return slices.Contains(h.Languages, code) })
		found.add(at >= 0, "it has audio in "+m.Languages[max(0, at)], "it has no audio in "+strings.Join(m.Languages, " or "))
	}
	m.measure(found, file, h, false)
}

func (m Match) measure(found *findings, file File, h Header, listed bool) {
	for _, q := range Quantities {
		r, asked := m.Ranges[q]
		if !asked || q.listed != listed {
			continue
		}
		if value, known := q.of(file, h); known {
			is := fmt.Sprintf("its %s is %s", q.words, q.format(value))
			found.add(r.Holds(value), fmt.Sprintf("%s (%s)", is, q.describe(r)), fmt.Sprintf("%s (not %s)", is, q.describe(r)))
		} else {
			found.add(false, "", "its "+q.words+" is not known")
		}
	}
}
