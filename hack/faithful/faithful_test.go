package main

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestVerdict(t *testing.T) {
	fault := errors.New("a frame is missing")
	slow := func(results []result) {
		for i := range results {
			results[i].slowPath, results[i].oneChunk = "no timestamps", true
		}
	}
	for name, c := range map[string]struct {
		change func([]result)
		passes bool
		says   string
	}{
		"all is well":           {func([]result) {}, true, chunked + " | 6 | 6 | 6 |"},
		"Headroom fails":        {func(r []result) { r[1].faults[trial{byDefault, ".mp4"}] = fault }, false, byDefault + " | 6 | 5 | 5 |"},
		"a baseline fails":      {func(r []result) { r[1].faults[trial{plain, ".mkv"}] = fault }, true, plain + " | 5 | 6 | 5 |"},
		"lossless differs":      {func(r []result) { r[1].lossless = fault }, false, "hashes for 5 files"},
		"a long file is uncut":  {func(r []result) { r[1].oneChunk = true }, false, "in one chunk: 1."},
		"a short file is uncut": {func(r []result) { r[1].oneChunk, r[1].seconds = true, 2 }, true, "in one chunk: 0."},
		"five are slow":         {func(r []result) { slow(r[:5]) }, true, "slow path: 5."},
		"six are slow":          {slow, false, "slow path: 6."},
	} {
		results := make([]result, 6)
		for i := range results {
			results[i] = result{seconds: 8, faults: map[trial]error{}}
			for _, way := range []string{chunked, byDefault, plain} {
				results[i].faults[trial{way, ".mkv"}], results[i].faults[trial{way, ".mp4"}] = nil, nil
			}
		}
		c.change(results)
		var printed strings.Builder
		if report(&printed, results) != c.passes || !strings.Contains(printed.String(), c.says) || strings.Contains(printed.String(), segmented) {
			t.Errorf("%s: want a pass to be %t, and %q in\n%s", name, c.passes, c.says, &printed)
		}
	}
}

func TestOnlyTheSameFramesAreLossless(t *testing.T) {
	write := func(t *testing.T, args ...string) string {
		path := filepath.Join(t.TempDir(), "clip.mkv")
		if _, err := ffmpeg(t.Context(), append(args, "-c:v", "ffv1", "-fps_mode", "passthrough", path)...); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for name, c := range map[string]struct {
		size, filter    string
		same, converted bool
	}{
		"a copy":             {"64x48", "null", true, false},
		"swapped frames":     {"64x48", "shuffleframes=0 1 3 2 4", false, false},
		"a lost frame":       {"64x48", "trim=end_frame=4", false, false},
		"needless scaling":   {"64x48", "scale=62:48", false, false},
		"an odd size":        {"65x49", "scale=64:48", true, true},
		"odd, and different": {"65x49", "scale=64:48,hflip", false, true},
	} {
		t.Run(name, func(t *testing.T) {
			source, err := probe(t.Context(), write(t, "-f", "lavfi", "-i", "testsrc=r=5:d=1:s="+c.size, "-pix_fmt", "yuv420p"))
			if err != nil {
				t.Fatal(err)
			}
			conversion, err := sameFrames(t.Context(), source, write(t, "-i", source.path, "-vf", c.filter))
			if (err == nil) != c.same || (conversion != "") != c.converted {
				t.Errorf("got %v, after the conversion %q", err, conversion)
			}
		})
	}
}
