package library

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func TestSidecarsAndVideosKeepApart(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`(d/)?[ab](\.mp4|\.AVI|\.mkv|\.srt|\.mp4\.xmp|\.mkv\.xmp|\.AVI\.xmp)`)
		var entries []Entry
		for _, n := range rapid.SliceOfDistinct(name, strings.ToLower).Draw(t, "names") {
			entries = append(entries, Entry{Name: n, Video: slices.Contains(videoExtensions, strings.ToLower(filepath.Ext(n)))})
		}
		seen := map[string]bool{}
		for i, n := range Mirror(entries, ".mkv") {
			if e := entries[i]; seen[strings.ToLower(n)] || filepath.Dir(n) != filepath.Dir(e.Name) || e.Video != strings.HasSuffix(n, ".mkv") {
				t.Fatalf("%s becomes %s", e.Name, n)
			}
			seen[strings.ToLower(n)] = true
		}
	})
}
