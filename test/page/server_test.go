package page

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"headroom/internal/serve"
	"headroom/internal/serve/resource"
	"headroom/test/servetest"
	"headroom/test/testenv"
)

// start runs a server whose root is named Videos. Its test runs beside others, since much of each is waiting.
func start(t *testing.T, change ...func(*serve.Options)) *servetest.Server {
	t.Helper()
	t.Parallel()
	root := filepath.Join(t.TempDir(), "Videos")
	write(t, filepath.Join(root, ".keep"), "")
	return servetest.Start(t, append([]func(*serve.Options){func(o *serve.Options) { o.Roots = []string{root} }}, change...)...)
}

// open follows the link that the server prints.
func open(t *testing.T, s *servetest.Server) *tab {
	t.Helper()
	b := newTab(t, s.URL, s.Link)
	b.see("Queued")
	return b
}

func write(t *testing.T, path, text string) {
	t.Helper()
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(text), 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// clips writes one clip under each name. It is lossless, so any output is smaller.
func clips(t *testing.T, s *servetest.Server, names ...string) {
	t.Helper()
	data := read(t, s.Clip(names[0], "-qp", "0"))
	for _, name := range names[1:] {
		write(t, filepath.Join(s.Root, name), data)
	}
}

func recipe(json string) resource.Recipe { return resource.Recipe{RawMessage: []byte(json)} }

var quick = recipe(`{"version": 1, "video": {"preset": "ultrafast"}}`)

func request(source string) resource.Request {
	return resource.Request{Source: source, Output: filepath.Join("out", source), Recipe: quick}
}

func pause(s *servetest.Server) {
	s.Do(http.MethodPut, "/v1/settings", resource.Schedule{Paused: true}, nil)
}

func jobs(s *servetest.Server, query string) []resource.Job {
	var list resource.JobList
	s.Do(http.MethodGet, "/v1/jobs?"+query, nil, &list)
	return list.Jobs
}

// gate lets ffmpeg encode two chunks, and holds the others until it is lifted. So a job stays half done, however fast the machine.
func gate(t *testing.T) (install func(*serve.Options), lift func()) {
	t.Helper()
	if _, err := exec.LookPath("sh"); err != nil {
		testenv.Missing(t, "sh")
	}
	dir := t.TempDir()
	write(t, filepath.Join(dir, "ffmpeg"), `#!/bin/sh
here=$(dirname "$0")
case "$*" in *holiday.mp4*libx264*)
  mkdir "$here/1" 2>/dev/null || mkdir "$here/2" 2>/dev/null || until [ -e "$here/lifted" ]; do sleep 0.1; done
esac
exec ffmpeg "$@"
`)
	return func(o *serve.Options) { o.Engine.FFmpeg = filepath.Join(dir, "ffmpeg") }, func() { write(t, filepath.Join(dir, "lifted"), "") }
}
