package test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/test/servetest"
)

func quickJob(source, output string) resource.Request {
	return resource.Request{Source: source, Output: output, Recipe: killRecipe}
}

// fill takes all the room on a disk, and gives the way to free it.
func fill(t *testing.T, dir string) (free func()) {
	t.Helper()
	path := filepath.Join(dir, "filler")
	if err := os.WriteFile(path, make([]byte, 16<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling %s: %v", dir, err)
	}
	return func() { _ = os.Remove(path) }
}

func TestAServerSaysWhyItCannotStart(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	root, data := t.TempDir(), t.TempDir()
	first := servetest.Run(t, "headroom", data, "--root", root)
	full, _ := smallDisk(t, 64)
	fill(t, full)
	for want, args := range map[string][]string{
		"another server is using " + data: {"--root", root, "--data", data},
		"is full":                         {"--root", root, "--data", full},
		"--listen":                        {"--root", root, "--data", t.TempDir(), "--listen", strings.TrimPrefix(first.URL, "http://")},
		"--root":                          {"--data", t.TempDir(), "--listen", "127.0.0.1:0"},
	} {
		if exit, said := attempt(t, append([]string{"serve"}, args...)...); exit == 0 || !strings.Contains(said, want) {
			t.Errorf("%v ends with %d, and does not say %q: %s", args, exit, want, said)
		}
	}
	first.Do(http.MethodGet, "/v1/jobs", nil, nil)
	if err := errors.Join(first.Process.Signal(syscall.SIGTERM), first.Wait()); err != nil {
		t.Errorf("told to stop, it ends with: %v", err)
	}
}

func TestAServerOutlastsFullDisks(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	data, _ := smallDisk(t, 8000)
	outputs, _ := smallDisk(t, 8000)
	source := clip(t, "ntsc-film.mp4")
	server := servetest.Run(t, "headroom", data, "--root", outputs, "--root", filepath.Dir(source))

	free := fill(t, outputs)
	job := server.Await(server.Submit(quickJob(source, "a.mp4")).ID)
	if job.State != resource.Failed || job.Error.Code != diag.DiskFull {
		t.Fatalf("with no room for its output: %+v, %+v", job, job.Error)
	}
	free()

	// The retried job has to end while its end cannot be stored.
	server.Do(http.MethodPost, "/v1/jobs/"+job.ID+"/retry", nil, nil)
	servetest.Until(t, "it to start", func() bool { return server.Job(job.ID).State != resource.Queued })
	free = fill(t, data)
	accepted := []string{job.ID}
	var refusal *servetest.Refusal
	for refusal == nil {
		request := quickJob(source, fmt.Sprint(len(accepted), ".mp4"))
		request.Paused = true
		if err := server.Try(http.MethodPost, "/v1/jobs", request, &job); err == nil {
			accepted = append(accepted, job.ID)
		} else if !errors.As(err, &refusal) {
			t.Fatal(err)
		}
	}
	if refusal.Status != http.StatusInsufficientStorage || refusal.Code != diag.DiskFull || !strings.Contains(refusal.Message, data) {
		t.Errorf("with no room for its queue: %v", refusal)
	}
	if jobs := server.List("limit=500"); len(jobs) != len(accepted) {
		t.Errorf("it has accepted %d jobs, and lists %d", len(accepted), len(jobs))
	}
	servetest.Until(t, "it to be held up", func() bool {
		return strings.Contains(server.Log.String(), "cannot store the state of a job") || server.Job(accepted[0]).State.Ended()
	})
	free()
	for _, id := range []string{accepted[0], server.Submit(quickJob(source, "b.mp4")).ID} {
		if job := server.Await(id); job.State != resource.Succeeded {
			t.Errorf("with room again: %+v, %+v", job, job.Error)
		}
	}
}

func TestALogGetsNoLinkThatSignsIn(t *testing.T) {
	onlyOnce(t)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for journal, signsIn := range map[string]bool{"": true, "8:1234": false} {
		t.Setenv("JOURNAL_STREAM", journal)
		if link := servetest.Run(t, "headroom", t.TempDir(), "--root", t.TempDir()).Link; strings.Contains(link, "code=") != signsIn {
			t.Errorf("with JOURNAL_STREAM=%s it prints %s", journal, link)
		}
	}
}
