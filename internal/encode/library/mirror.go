package library

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"headroom/internal/storage/files"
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

// Family is the same for all the files whose names in a mirror may depend on each other, or clash:
// film.avi, Film.mp4, film.avi.mkv, film.avi.xmp, film-poster.jpg and film-sprites-1.jpg.
func Family(name string) string {
	for name = Stem(strings.ToLower(name)); ; {
		shorter := name
		if IsVideo(name) {
			shorter = Stem(name)
		} else if strings.Contains(name, "-poster") || strings.Contains(name, "-sprites") {
			shorter = previewEnding.ReplaceAllString(name, "")
		}
		if shorter == name {
			return name
		}
		name = shorter
	}
}

var previewEnding = regexp.MustCompile(`-(poster|sprites(-\d+)?)$`)

// Stem is a path without its extension.
func Stem(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// Follow renames the sidecars that are named for a whole file, once that has another name in the same directory.
// It leaves those that a link leads to.
func Follow(from, to string, links Links) {
	dir := filepath.Dir(from)
	if dir != filepath.Dir(to) {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if Stem(name) == filepath.Base(from) && !entry.IsDir() && !IsVideo(name) && links.To(path) == "" {
			_ = files.Move(path, to+filepath.Ext(name), false) // it is no worse off under its old name
		}
	}
}

var bundle = regexp.MustCompile(`(?i)(?:^|/)(video_ts|bdmv|avchd|xdroot|[^/]+\.(?:fcpbundle|imovielibrary|photoslibrary|tvlibrary))/`)

// Bundle is the name of the disc, card or editor's library that a file is a part of, if any. Its index refers to the file.
func Bundle(path string) string {
	if match := bundle.FindStringSubmatch(filepath.ToSlash(path)); match != nil {
		return match[1]
	}
	return ""
}
