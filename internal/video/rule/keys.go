package rule

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Keys has the conditions as a recipe file writes them. It leaves out a Glob's Place: see Within.
func (m Match) Keys() map[string]any {
	keys := map[string]any{}
	var paths []string
	for _, g := range m.Paths {
		paths = append(paths, g.text)
	}
	for key, list := range map[string][]string{"path": paths, "codec": m.Codecs, "languages": m.Languages} {
		if len(list) > 0 {
			keys[key] = list
		}
	}
	for key, truth := range map[string]*bool{"hdr": m.HDR, "interlaced": m.Interlaced} {
		if truth != nil {
			keys[key] = *truth
		}
	}
	for q, r := range m.Ranges {
		bounds := map[Bound]string{}
		for bound, limit := range r {
			if bounds[bound] = strconv.FormatFloat(limit, 'f', -1, 64); q == Age || q.Key == "duration" {
				bounds[bound] = time.Duration(limit).String()
			}
		}
		keys[q.Key] = bounds
	}
	return keys
}

var special = regexp.MustCompile(`[\\*?[\]{}]`)

// Within gives patterns with no Place that match what g does of one source, whose absolute path has slashes.
func (g Glob) Within(source string) []Glob {
	place, patterns := g.Place+"/", []string{g.text}
	if below, inside := strings.CutPrefix(g.Place, strings.TrimSuffix(source, "/")+"/"); inside {
		patterns = append(patterns, "/"+special.ReplaceAllString(below, `\$0`))
	} else if g.Place != "" && strings.HasPrefix(source+"/", place) {
		patterns = append(patterns, "**")
	}
	var globs []Glob
	for _, pattern := range patterns {
		if glob, err := ParseGlob(pattern); err == nil {
			globs = append(globs, glob)
		}
	}
	return globs
}
