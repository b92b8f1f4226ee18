package library

import (
	"path/filepath"
	"strings"
)

// Mirror gives each entry its name in a mirror whose videos have this extension.
// Videos that differ only in their extension keep it, as in film.avi.mkv, and a sidecar that is named
// for a whole file, as film.avi.xmp is, follows that file's name.
func Mirror(entries []Entry, extension string) []string {
	// Names that differ only in letter case are one file on macOS and Windows.
	namesakes := map[string]int{}
	for _, e := range entries {
		if e.Video {
			namesakes[strings.ToLower(Stem(e.Name))]++
		}
	}
	names, videos, taken := make([]string, len(entries)), map[string]string{}, map[string]bool{}
	for i, e := range entries {
		switch {
		case !e.Video:
			taken[strings.ToLower(e.Name)] = true
			continue
		case namesakes[strings.ToLower(Stem(e.Name))] > 1 && !strings.EqualFold(filepath.Ext(e.Name), extension):
			names[i] = e.Name + extension
		default:
			names[i] = Stem(e.Name) + extension
		}
		videos[e.Name] = names[i]
	}
	for i, e := range entries {
		if e.Video {
			continue
		}
		names[i] = e.Name
		if video, ok := videos[Stem(e.Name)]; ok && !taken[strings.ToLower(video+filepath.Ext(e.Name))] {
			names[i] = video + filepath.Ext(e.Name)
		}
	}
	return names
}

// Stem is a path without its extension.
func Stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }
