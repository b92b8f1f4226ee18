package test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var damagedAt = regexp.MustCompile(`it is damaged at (\S+) \(.+\); `)

func TestDamageIsLocatedAndCanBeKept(t *testing.T) {
	cut := func(data []byte, at int) []byte { return data[:at+101] }
	overwrite := func(data []byte, at int) []byte { clear(data[at+300:][:200]); return data }
	hole := func(data []byte, at int) []byte { clear(data[at+300:][:30_000]); return data }
	for name, c := range map[string]struct {
		spoil func(data []byte, at int) []byte
		// least is the fewest frames to keep of 192.
		least int
	}{
		"cut.mp4": {cut, 95}, "cut.mkv": {cut, 95}, "cut.ts": {cut, 95}, "cut.flv": {cut, 95}, "cut.avi": {cut, 95},
		"overwritten.mp4": {overwrite, 191}, "overwritten.mkv": {overwrite, 191},
		"hole.mp4": {hole, 160}, "hole.mkv": {hole, 160}, "hole.ts": {hole, 160},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			whole := filepath.Join(t.TempDir(), name)
			codecs := "-c copy"
			if filepath.Ext(name) == ".avi" {
				codecs = "-c:v mpeg4 -q:v 4 -g 25 -c:a mp2"
			}
			run(t, "ffmpeg", append(strings.Fields("-v error -i "+clip(t, "ntsc-film.mp4")+" -movflags +faststart "+codecs), whole)...)
			// The packet is a keyframe, 4.17 s in.
			position, _ := strconv.Atoi(probe(t, whole, "packet=pos")[100])
			source, dir := write(t, name, c.spoil(read(t, whole), position)), t.TempDir()
			args := encodeArgs(source, dir+"/out.mkv", "--preset ultrafast --chunk 2s")
			for range 2 { // what the first run stores must not hide it from the second
				exit, said := attempt(t, args...)
				found := damagedAt.FindStringSubmatch(said)
				if _, err := os.Stat(dir + "/out.mkv"); exit == 0 || err == nil || found == nil || !strings.Contains(said, "--keep-damaged") {
					t.Fatalf("exit status %d: %s", exit, said)
				}
				if at, _ := time.ParseDuration(found[1]); at < 3800*time.Millisecond || at > 5*time.Second {
					t.Errorf("it says %s", said)
				}
			}
			r := parse(t, run(t, "headroom", append([]string{"encode", "--keep-damaged"}, args[1:]...)...))
			if o := r.Outputs[0]; o.Frames < c.least || len(hashes(t, o.Path, "null")) != o.Frames || !damagedAt.MatchString(strings.Join(o.Notes, "\n")) {
				t.Errorf("kept %d frames, with the notes %q", o.Frames, o.Notes)
			}
		})
	}
}

func TestSourcesOpenNothingElse(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	playlist := func(segment string) string {
		return "#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:8,\n" + segment + "\n#EXT-X-ENDLIST\n"
	}
	for name, text := range map[string]string{
		"remote.m3u8": playlist(server.URL + "/a.ts"), "remote.mp4": playlist(server.URL + "/a.ts"),
		"local.m3u8": playlist("beside.ts"), "local.avi": playlist("beside.ts"), "concat.mkv": "ffconcat version 1.0\nfile beside.ts\n",
	} {
		source := write(t, name, []byte(text))
		if err := os.WriteFile(filepath.Join(filepath.Dir(source), "beside.ts"), read(t, clip(t, "clock-wrap.ts")), 0o644); err != nil {
			t.Fatal(err)
		}
		if exit, said := attempt(t, encodeArgs(source, source+".mkv", "")...); exit != 2 || !strings.Contains(said, "not a video") {
			t.Errorf("%s: exit status %d: %s", name, exit, said)
		}
	}
	if requests.Load() > 0 {
		t.Errorf("the server got %d requests", requests.Load())
	}
}
