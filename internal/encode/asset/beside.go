package asset

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"headroom/internal/encode/library"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
)

var subtitleExtensions = []string{".srt", ".ass", ".ssa", ".vtt", ".sup"}

// beside finds a source's subtitle files, in the order of their names. A web server lists none.
func (f *Finder) beside(ctx context.Context, source string) (found []string, _ error) {
	if strings.Contains(source, "://") && !bucket.IsURL(source) {
		return nil, nil
	}
	dir := files.Beside(source, "")
	entries, err := once(&f.listings, dir, func() ([]library.Entry, error) {
		names, _, err := f.storage.Backend(dir).List(ctx, dir, false)
		slices.Sort(names)
		return library.Below("", names), err
	})
	for _, name := range subtitlesOf(filepath.Base(source), entries) {
		found = append(found, files.Beside(source, name))
	}
	return found, err
}

// subtitlesOf picks film.srt and film.en.forced.srt for film.mkv, but leaves film.2.srt to film.2.mkv.
func subtitlesOf(video string, entries []library.Entry) (names []string) {
	namedFor := func(name, video string) bool {
		stem := library.Stem(video) + "."
		return len(name) > len(stem) && strings.EqualFold(name[:len(stem)], stem)
	}
	for _, e := range entries {
		if !namedFor(e.Name, video) || !slices.Contains(subtitleExtensions, strings.ToLower(filepath.Ext(e.Name))) {
			continue
		}
		closer := func(other library.Entry) bool {
			return other.Video && len(library.Stem(other.Name)) > len(library.Stem(video)) && namedFor(e.Name, other.Name)
		}
		if !slices.ContainsFunc(entries, closer) {
			names = append(names, e.Name)
		}
	}
	return names
}
