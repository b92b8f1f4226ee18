package recipe

import (
	"regexp"
	"slices"
	"strings"
)

// filter is one of a graph, with the labels of its inputs and outputs.
type filter struct {
	name, options string
	in, out       []string
	// last says that it ends a chain.
	last bool
}

var (
	filterParts = regexp.MustCompile(`(?s)^\s*((?:\[[^\]]*\]\s*)*)(\w*)((?:\\.?|'[^']*'?|[^\\'])*?)\s*((?:\[[^\]]*\]\s*)*)$`)
	label       = regexp.MustCompile(`\[[^\]]*\]`)
)

// splitFilters cuts a filter graph at the commas and semicolons that are neither quoted nor escaped.
func splitFilters(graph string) []filter {
	var filters []filter
	add := func(text string, last bool) {
		if parts := filterParts.FindStringSubmatch(text); parts != nil && strings.TrimSpace(text) != "" {
			filters = append(filters, filter{parts[2], parts[3], label.FindAllString(parts[1], -1), label.FindAllString(parts[4], -1), last})
		}
	}
	start, quoted := 0, false
	for i := 0; i < len(graph); i++ {
		switch c := graph[i]; {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '\\':
			i++
		case c == ',' || c == ';':
			add(graph[start:i], c == ';')
			start = i + 1
		}
	}
	add(graph[start:], true)
	return filters
}

// sourceFilters have no input.
var sourceFilters = strings.Fields(`allrgb allyuv cellauto color colorchart colorspectrum gradients haldclutsrc life mandelbrot movie nullsrc
	pal100bars pal75bars rgbtestsrc sierpinski smptebars smptehdbars testsrc testsrc2 yuvtestsrc zoneplate`)

// Spliced rewrites a graph so that it can stand between two filters of a chain. As in ffmpeg's -vf, the video goes in
// and comes out wherever the graph has a loose end: a label that nothing else has, or a chain's end with no label.
func Spliced(graph string) string {
	filters := splitFilters(graph)
	if !slices.ContainsFunc(filters, func(f filter) bool { return len(f.in)+len(f.out) > 0 }) {
		return graph
	}
	var taken, given []string
	for _, f := range filters {
		taken, given = append(taken, f.in...), append(given, f.out...)
	}
	const entry, exit = "[video_in]", "[video_out]"
	// The user's labels get a prefix, so that none is one of Headroom's, or names a stream.
	labels := func(own, others []string, loose string) (text string) {
		for _, name := range own {
			if slices.Contains(others, name) {
				text += "[vf_" + name[1:]
			} else {
				text += loose
			}
		}
		return text
	}
	text, first := "null"+entry+";", true
	for _, f := range filters {
		in, out, separator := labels(f.in, given, entry), labels(f.out, taken, exit), ","
		if first && in == "" && !slices.Contains(sourceFilters, f.name) {
			in = entry
		}
		if first = f.last; f.last {
			if separator = ";"; out == "" && f.name != "nullsink" {
				out = exit
			}
		}
		text += in + f.name + f.options + out + separator
	}
	// What is left is the next pad of a filter that has labels for its first ones.
	if strings.Count(text, entry) == 1 {
		if at := slices.IndexFunc(filters, func(f filter) bool { return len(f.in) > 0 && f.name == "overlay" }); at >= 0 {
			text = strings.Replace(text, "]overlay", "]"+entry+"overlay", 1)
		}
	}
	return text + exit + "null"
}
