package main

import (
	"fmt"
	"io"
	"strings"
)

// What Headroom must meet, beside every output being faithful.
const (
	mostOnSlowPath = 5
	// A video of more seconds than this must be cut by --chunk 1s, unless it takes the slow path.
	longestUncut = 2
)

// section is a list of files, with something to say of each.
type section struct {
	title string
	lines []string
}

func (s *section) add(r result, what any) {
	s.lines = append(s.lines, fmt.Sprintf("- `%s`: %v", r.name, what))
}

// report prints the counts and the files behind them, and says whether Headroom met every condition.
func report(w io.Writer, results []result) bool {
	var (
		faults    = &section{title: "Headroom's faults"}
		uncut     = &section{title: fmt.Sprintf("Over %d s and in one chunk", longestUncut)}
		slow      = &section{title: fmt.Sprintf("On the slow path (at most %d may be)", mostOnSlowPath)}
		converted = &section{title: "Lossless only after a conversion"}
		others    = &section{title: "The baselines' faults"}
		lossless  int
	)
	fmt.Fprintf(w, "| Faithful, of %d files | To %s | To both |\n|---|%s\n",
		len(results), strings.Join(containers, " | To "), strings.Repeat("--:|", len(containers)+1))
	row(w, results, chunked, faults)
	row(w, results, byDefault, faults)
	row(w, results, plain, others)
	row(w, results, segmented, others)
	for _, r := range results {
		if r.slowPath != "" {
			slow.add(r, r.slowPath)
		} else if r.oneChunk && r.seconds > longestUncut {
			uncut.add(r, fmt.Sprintf("%.1f s", r.seconds))
		}
		switch {
		case r.lossless != nil:
			faults.add(r, fmt.Sprintf("lossless: %v", r.lossless))
		case r.conversion != "":
			converted.add(r, r.conversion)
		default:
			lossless++
		}
	}
	if *presets {
		fmt.Fprintf(w, "\nA lossless encode has the source's own frame hashes for %d files, and for %d more after a conversion.\n",
			lossless, len(converted.lines))
	}
	for effort := range results[0].efforts {
		before := len(faults.lines)
		for _, r := range results {
			if fault := r.efforts[effort]; fault != nil {
				faults.add(r, fault)
			}
		}
		fmt.Fprintf(w, "Faithful at effort %d: %d.\n", effort+1, len(results)-len(faults.lines)+before)
	}
	fmt.Fprintf(w, "On the slow path: %d. Others over %d s in one chunk: %d.\n", len(slow.lines), longestUncut, len(uncut.lines))
	for _, s := range []*section{faults, uncut, slow, converted, others} {
		if len(s.lines) > 0 {
			fmt.Fprintf(w, "\n## %s\n\n%s\n", s.title, strings.Join(s.lines, "\n"))
		}
	}
	return len(faults.lines) == 0 && len(uncut.lines) == 0 && len(slow.lines) <= mostOnSlowPath
}

// row prints the counts of one way to transcode, if it was tried, and adds its faults to a section.
func row(w io.Writer, results []result, way string, faults *section) {
	faithful, both := make([]int, len(containers)), 0
	for _, r := range results {
		before := len(faults.lines)
		for i, container := range containers {
			switch fault, tried := r.faults[trial{way, container}]; {
			case !tried:
				return
			case fault != nil:
				faults.add(r, fmt.Sprintf("%s, to %s: %v", way, container, fault))
			default:
				faithful[i]++
			}
		}
		if len(faults.lines) == before {
			both++
		}
	}
	fmt.Fprintf(w, "| %s |", way)
	for _, count := range append(faithful, both) {
		fmt.Fprintf(w, " %d |", count)
	}
	fmt.Fprintln(w)
}
