package confine

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/storage/files"
	"headroom/test/testenv"
)

// contents has the mode and the bytes of all that is below some folders.
func contents(dirs ...string) map[string]string {
	all := map[string]string{}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil {
				data, _ := os.ReadFile(path)
				info, _ := entry.Info()
				all[path] = fmt.Sprint(info.Mode(), " ", string(data))
			}
			return nil
		})
	}
	return all
}

// These are files that no request names, and links that are made after the last check of one.
func TestTheEngineKeepsWithinBounds(t *testing.T) {
	engine, err := encode.New(encode.Options{})
	if err != nil {
		testenv.Missing(t, "ffmpeg")
	}
	clip, err := exec.Command("ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=128x72:r=10:d=0.5", "-preset", "ultrafast", "-f", "matroska", "-").Output()
	if err != nil {
		t.Fatal(err)
	}
	serve := func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(clip))
	}
	other, reached := counted(t, serve)
	allowed, _ := counted(t, func(w http.ResponseWriter, r *http.Request) {
		if to := map[string]string{"/away": "http://" + other + "/a.mkv?sig=" + token, "/moved": "/100%25.mkv"}[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		serve(w, r)
	})
	work := "root/" + files.Hidden("new.mkv")
	for name, c := range map[string]struct {
		fields string
		// links are made below the folder that holds the roots, and a target of "outside" is that folder.
		links map[string]string
		// want are the codes of the results, in order, and made the files that appear below root/mirror.
		want, made string
	}{
		"a source that has become a link": {`"source": "late.mkv"`, map[string]string{"root/late.mkv": "outside/clip.mkv"}, "outside-roots", ""},
		"a folder that has become a link": {`"source": "late", "output": "mirror/"`, map[string]string{"root/late": "outside"}, "no-video", ""},
		"an output's folder":              {`"output": "late/new/a.mkv"`, map[string]string{"root/late": "outside"}, "outside-roots", ""},
		"an output":                       {`"overwrite": true`, map[string]string{"root/new.mkv": "outside/absent.mkv"}, "outside-roots", ""},
		"the work directory":              {`"force": false`, map[string]string{work: "outside"}, "output-unwritable", ""},
		"a file in the work directory":    {`"force": false`, map[string]string{work + "/lock": "outside/absent"}, "output-unwritable", ""},
		"an output's name in a recipe": {
			`"output": "./", "overwrite": true, "recipe": {"outputs": [{"name": "state/{name}.mkv"}]}`, nil, "outside-roots", "",
		},
		"subtitles that auto finds": {
			`"recipe": {"subtitleFiles": ["auto"]}`, map[string]string{"root/films/clip.srt": "outside/secret.srt"}, "outside-roots", "",
		},
		"a logo that has become a link": {`"recipe": {"video": {"logo": "late.png"}}`, map[string]string{"root/late.png": "outside/secret.srt"}, "outside-roots", ""},
		"a list of other files":         {`"source": "list.txt"`, nil, "source-unreadable", ""},
		"a playlist":                    {`"source": "list.m3u8"`, nil, "source-unreadable", ""},
		"a redirect":                    {`"source": "http://` + allowed + `/away"`, nil, "host-not-allowed", ""},
		"a logo's redirect":             {`"recipe": {"video": {"logo": "http://` + allowed + `/away"}}`, nil, "host-not-allowed", ""},
		"an allowed redirect":           {`"source": "http://` + allowed + `/moved", "output": "mirror/a.mkv"`, nil, "ok", "a.mkv"},
		"a mirror of the root": {
			`"source": ".", "output": "mirror/", "recipe": {"rules": [{"match": {"path": ["a.mp4", "list.*"]}, "skip": true}], "video": {"preset": "ultrafast"}}`,
			map[string]string{"root/films/a.nfo": "outside/secret.srt", "root/films/b.nfo": "outside/absent", "root/films/d.mkv": "outside/clip.mkv"},
			"excluded ignored ignored ok ignored ignored", "films/clip.mkv films/token",
		},
		"a mirror onto the data": {
			`"source": "films", "output": "mirror/", "overwrite": true, "recipe": {"outputs": [{"name": "sub/{name}.mkv"}]}`,
			map[string]string{"root/mirror/token": "../state/token", "root/mirror/sub": "../state"}, "outside-roots outside-roots", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, allowed)
			for name, text := range map[string]string{
				"root/films/clip.mkv": string(clip), "root-outside/clip.mkv": string(clip), "root/films/token": "other",
				"root-outside/secret.srt": "1\n00:00:00,000 --> 00:00:01,000\n" + token + "\n",
				"root/list.txt":           "ffconcat version 1.0\nfile films/clip.mkv\n",
				"root/list.m3u8":          "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://" + other + "/a.mkv\n#EXT-X-ENDLIST\n",
			} {
				s.write(name, text)
			}
			spec, err := s.Spec(s.request(`{"source": "films/clip.mkv", "output": "new.mkv", `+c.fields+"}"), job.Transcode)
			s.must(err)
			for name, to := range c.links {
				s.link(name, strings.Replace(to, "outside", s.outside, 1))
			}
			before := contents(s.outside, s.data)
			report, err := engine.Submit(t.Context(), spec, nil).Wait()
			var codes, made []string
			said := fmt.Sprint(err)
			if err != nil {
				codes = append(codes, string(codeOf(err)))
			}
			for _, r := range report.Results {
				if said += fmt.Sprintln(r.Source, r.Err, r.Skipped); r.Skipped.Code != "" {
					codes = append(codes, string(r.Skipped.Code))
				} else {
					codes = append(codes, string(cmp.Or(codeOf(r.Err), "ok")))
				}
			}
			for _, path := range slices.Sorted(maps.Keys(contents(s.in("mirror")))) {
				if info, _ := os.Lstat(path); info.Mode().IsRegular() {
					made = append(made, strings.TrimPrefix(path, s.in("mirror")+separator))
				}
			}
			if strings.Join(codes, " ") != c.want || strings.Join(made, " ") != c.made {
				t.Errorf("got %s and the files %s:\n%s", codes, made, said)
			}
			if strings.Contains(said, token) || strings.Contains(said, "state/token") || strings.Contains(said, "secret") || strings.Contains(said, "no such file") {
				t.Errorf("it tells what is outside:\n%s", said)
			}
			if !maps.Equal(before, contents(s.outside, s.data)) || reached.Load() > 0 {
				t.Errorf("it has changed a file outside, or sent the other host %d requests", reached.Load())
			}
		})
	}
}
