package watch_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"headroom/internal/serve"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/test/servetest"
)

// rig is a real server with one library of "in", below its root.
type rig struct {
	*servetest.Server
	t  *testing.T
	id string
}

func start(t *testing.T, change ...func(*serve.Options)) *rig {
	t.Parallel()
	r := &rig{Server: servetest.Start(t, change...), t: t}
	r.must(os.MkdirAll(r.at("in"), 0o777))
	return r
}

// clip is large for its frames, so that any encode saves space.
var clip = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("ffmpeg", strings.Fields("-v error -f lavfi -i testsrc2=s=128x72:r=25 -t 0.4 -c:v libx264 -preset ultrafast -qp 1 -f matroska -")...).Output()
})

const quick = "video: {codec: h264, preset: ultrafast, crf: 35}\n"

func text(recipe string) resource.Recipe {
	data, _ := json.Marshal(recipe)
	return resource.Recipe{RawMessage: data}
}

func mirror() resource.LibrarySettings {
	return resource.LibrarySettings{Source: "in", Output: "out", Recipe: text(quick), SettleSeconds: new(0.0), ScanSeconds: 86400}
}

func (r *rig) must(errs ...error) {
	r.t.Helper()
	if err := errors.Join(errs...); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) at(name string) string { return filepath.Join(r.Root, name) }

// put moves a whole file into its place.
func (r *rig) put(name string, content []byte) {
	r.t.Helper()
	draft := filepath.Join(filepath.Dir(r.at(name)), "._draft")
	r.must(os.MkdirAll(filepath.Dir(draft), 0o777), os.WriteFile(draft, content, 0o666), os.Rename(draft, r.at(name)))
}

func (r *rig) video(names ...string) []byte {
	r.t.Helper()
	content, err := clip()
	r.must(err)
	for _, name := range names {
		r.put(name, content)
	}
	return content
}

func (r *rig) create(s resource.LibrarySettings) {
	r.t.Helper()
	var made resource.Library
	r.Do(http.MethodPost, "/v1/libraries", s, &made)
	r.id = made.ID
}

func (r *rig) call(method, route string, body, into any) {
	r.t.Helper()
	r.Do(method, "/v1/libraries/"+r.id+route, body, into)
}

func (r *rig) status() resource.LibraryStatus {
	var l resource.Library
	r.call(http.MethodGet, "", nil, &l)
	return l.Status
}

func (r *rig) until(what string, reached func(resource.LibraryStatus) bool) (s resource.LibraryStatus) {
	r.t.Helper()
	servetest.Until(r.t, what, func() bool {
		s = r.status()
		return reached(s)
	})
	return s
}

func (r *rig) scan(query ...string) resource.LibraryStatus {
	r.t.Helper()
	r.call(http.MethodPost, "/scan"+strings.Join(query, ""), nil, nil)
	return r.until("the scan", func(s resource.LibraryStatus) bool { return !s.Scanning })
}

func (r *rig) files() []resource.LibraryFile {
	var page resource.LibraryFiles
	r.call(http.MethodGet, "/files?limit=500", nil, &page)
	return page.Files
}

// becomes waits until the files are these, each as its path, its state and its reason's code.
func (r *rig) becomes(want ...string) {
	r.t.Helper()
	last := ""
	servetest.Until(r.t, fmt.Sprint(want), func() bool {
		var got []string
		for _, f := range r.files() {
			got = append(got, strings.TrimSpace(fmt.Sprint(f.Path, " ", f.State, " ", cmp.Or(f.Reason, new(diag.Notice)).Code)))
		}
		if now := fmt.Sprintf("%q", got); now != last {
			r.t.Log(now)
			last = now
		}
		return slices.Equal(got, want)
	})
}

func (r *rig) jobs() []resource.Job {
	var page resource.JobList
	r.Do(http.MethodGet, "/v1/jobs?limit=500", nil, &page)
	return page.Jobs
}

func (r *rig) hasJobs(want int) {
	r.t.Helper()
	if jobs := r.jobs(); len(jobs) != want {
		r.t.Errorf("there are %d jobs, want %d: %+v", len(jobs), want, jobs)
	}
}

// tree lists the files below a folder.
func (r *rig) tree(dir string) (names []string) {
	r.must(filepath.WalkDir(r.at(dir), func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			names = append(names, filepath.ToSlash(path[len(r.at(dir))+1:]))
		}
		return err
	}))
	return names
}

func (r *rig) holds(dir string, want ...string) {
	r.t.Helper()
	if got := r.tree(dir); !slices.Equal(got, want) {
		r.t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

// programs stand in for ffmpeg and ffprobe. They count the runs of ffprobe, and while they are shut, keep ffmpeg from starting.
type programs string

func wrap(t *testing.T) programs {
	dir := t.TempDir()
	for name, first := range map[string]string{"ffprobe": `echo >> "${0%/*}/probes"`, "ffmpeg": `while [ -e "${0%/*}/shut" ]; do sleep 0.05; done`} {
		program, err := exec.LookPath(name)
		if err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, "#!/bin/sh\n%s\nexec %s \"$@\"\n", first, program), 0o777)); err != nil {
			t.Fatal(err)
		}
	}
	return programs(dir)
}

func (p programs) use(o *serve.Options) { o.Engine.FFmpeg = filepath.Join(string(p), "ffmpeg") }

func (p programs) probes() int {
	lines, _ := os.ReadFile(filepath.Join(string(p), "probes"))
	return len(lines)
}

func (p programs) shut() error { return os.WriteFile(filepath.Join(string(p), "shut"), nil, 0o666) }

func (p programs) open() error { return os.Remove(filepath.Join(string(p), "shut")) }
