package test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/test/testenv"
)

// clipBelow writes a clip below a directory, by ffmpeg's arguments.
func clipBelow(t *testing.T, dir, name, args string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	run(t, "ffmpeg", slices.Concat([]string{"-v", "error"}, strings.Fields(args), []string{path})...)
	return path
}

// checkStreams takes ffprobe's entries, such as width=128, each of which one of the streams has to have.
func checkStreams(t *testing.T, path, want string) {
	t.Helper()
	got := strings.Fields(run(t, "ffprobe", "-v", "error", "-count_packets", "-show_streams", "-of", "default=nw=1", path))
	for _, entry := range strings.Fields(want) {
		if key, _, _ := strings.Cut(entry, "="); !slices.Contains(got, entry) {
			t.Errorf("%s has %q, want %s", filepath.Base(path), slices.DeleteFunc(slices.Clone(got), func(e string) bool { return !strings.HasPrefix(e, key+"=") }), entry)
		}
	}
}

func writtenAt(t *testing.T, root string) map[string]time.Time {
	times := map[string]time.Time{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		times[name] = info.ModTime()
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return times
}

// screenRecording has bursts of frames at 60 a second, with stills between them.
const screenRecording = `-f lavfi -i testsrc2=s=128x72:r=60:d=2 -vf select=lt(mod(n\,30)\,5)+gte(n\,118) -fps_mode passthrough -preset ultrafast`

func TestOneRulesFileSortsAMixedLibrary(t *testing.T) {
	t.Parallel()
	videos, sorted := t.TempDir(), t.TempDir()
	const (
		hdr  = " -c:v libx265 -x265-params log-level=none -preset ultrafast -crf 10 -color_primaries bt2020 -colorspace bt2020nc -color_trc "
		tags = ",format=yuv420p10le,setparams=color_primaries=bt2020:colorspace=bt2020nc:color_trc="
		tone = " -f lavfi -i sine=r=48000:d=1 "
	)
	clipBelow(t, videos, "2024/IMG_0001.MOV", "-f lavfi -i testsrc2=s=72x128:r=60:d=1"+tags+"arib-std-b67"+tone+"-c:a aac"+hdr+"arib-std-b67")
	clipBelow(t, videos, "dvd/film.vob", "-f lavfi -i testsrc2=s=96x360:r=24000/1001:d=1,pad=96:480:0:60,telecine,setfield=tff"+tone+
		"-flags +ilme+ildct -c:v mpeg2video -q:v 2 -c:a ac3")
	clipBelow(t, videos, "films/wide.mkv", "-f lavfi -i testsrc2=s=128x64:r=24:d=1,pad=128:112:0:24"+tags+"smpte2084"+hdr+"smpte2084")
	clipBelow(t, videos, "talks/Screen Recording 1.mov", screenRecording)
	small := clipBelow(t, videos, "talks/small.mp4", "-f lavfi -i smptebars=s=320x180:r=24:d=2 -crf 35")
	clipBelow(t, videos, "films/old.avi", "-f lavfi -i testsrc2=s=128x72:r=25:d=0.4")
	clipBelow(t, videos, "films/Extras/trailer.avi", "-f lavfi -i testsrc2=s=128x72:r=25:d=0.1")

	type result struct {
		Path, Code string
		Rule       struct{ Name string }
	}
	sort := func() (r struct{ Outputs, Skipped []result }) {
		rules := filepath.Join(testenv.Root(), "examples", "recipes", "library.yaml")
		if err := json.Unmarshal([]byte(run(t, "headroom", encodeArgs(videos, sorted, "--preset ultrafast --verify full --recipe "+rules)...)), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	want := map[string]struct{ rule, streams string }{
		"2024/IMG_0001.mp4": {"phone clips", "codec_name=h264 pix_fmt=yuv420p color_transfer=bt709 width=72 height=128 r_frame_rate=30/1 nb_read_packets=30 codec_name=aac channels=2"},
		"dvd/film.mkv":      {"film on an NTSC DVD", "codec_name=hevc width=96 height=360 r_frame_rate=24000/1001 nb_read_packets=24 codec_name=ac3"},
		"films/wide.mkv":    {"HDR", "codec_name=hevc pix_fmt=yuv420p10le color_transfer=smpte2084 width=128 height=64 nb_read_packets=24"},
		"films/old.mkv":     {"", "codec_name=hevc width=128 height=72 nb_read_packets=10"},
		"talks/small.mp4":   {"already small", "codec_name=h264 nb_read_packets=48"},

		"talks/Screen Recording 1.mp4": {"screen recordings", "codec_name=h264 r_frame_rate=30/1 avg_frame_rate=30/1 nb_read_packets=60"},
	}
	first, made := sort(), writtenAt(t, sorted)
	if names := slices.Sorted(maps.Keys(made)); !slices.Equal(names, slices.Sorted(maps.Keys(want))) || len(first.Outputs) != len(want) {
		t.Fatalf("it made %q, and tells of %+v", names, first)
	}
	for _, o := range first.Outputs {
		name, _ := filepath.Rel(sorted, o.Path)
		if checkStreams(t, o.Path, want[filepath.ToSlash(name)].streams); o.Rule.Name != want[filepath.ToSlash(name)].rule {
			t.Errorf("%s went to the rule %q", name, o.Rule.Name)
		}
	}
	coded := func(path string) string {
		return run(t, "ffmpeg", "-v", "error", "-i", path, "-c", "copy", "-f", "md5", "-")
	}
	if coded(small) != coded(filepath.Join(sorted, "talks", "small.mp4")) {
		t.Error("the small file's video is not as it was coded")
	}

	second, codes := sort(), map[string]int{}
	for _, skip := range second.Skipped {
		codes[skip.Code]++
	}
	if len(second.Outputs) > 0 || !maps.Equal(codes, map[string]int{"finished": len(want), "excluded": 1}) || !maps.Equal(made, writtenAt(t, sorted)) {
		t.Errorf("a second run did something: %+v", second)
	}
}

func TestTheRecipesForAnEditorAndAnArchive(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source := clipBelow(t, dir, "talk.mov", "-f lavfi -i sine=r=48000:d=2 "+screenRecording)
	if err := os.WriteFile(filepath.Join(dir, "talk.fr.srt"), []byte("1\n00:00:00,100 --> 00:00:01,000\nBonjour\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	cut, _ := encode(t, source, "cut.mov", "--recipe editor")
	checkStreams(t, cut, "codec_name=h264 r_frame_rate=60/1 avg_frame_rate=60/1 nb_read_packets=120 codec_name=pcm_s24le")
	if keys := strings.Count(strings.Join(probe(t, cut, "packet=flags"), ""), "K"); keys < 10 {
		t.Errorf("an editor gets %d keyframes in 120 frames", keys)
	}
	kept, _ := encode(t, source, "kept.mkv", "--recipe archive")
	checkStreams(t, kept, "codec_name=hevc nb_read_packets=22 codec_name=aac codec_name=subrip")
}
