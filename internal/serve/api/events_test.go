package api

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

func init() { heartbeat = 200 * time.Millisecond }

// listener reads a stream of events. It gives up after so long that the server cannot be just slow.
type listener struct {
	t     *testing.T
	lines *bufio.Scanner
}

func listenTo(t *testing.T, response *http.Response) listener {
	t.Helper()
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("the stream is %s: %s", response.Status, must(io.ReadAll(response.Body)))
	}
	timer := time.AfterFunc(time.Minute, func() { response.Body.Close() })
	t.Cleanup(func() { timer.Stop() })
	return listener{t, bufio.NewScanner(response.Body)}
}

// until gives the rest of the next line that starts so.
func (l listener) until(start string) string {
	l.t.Helper()
	for l.lines.Scan() {
		if rest, found := strings.CutPrefix(l.lines.Text(), start); found {
			return rest
		}
	}
	l.t.Fatalf("the stream ended before %q: %v", start, l.lines.Err())
	return ""
}

// next gives the data of the next event of a kind.
func next[T any](l listener, kind string) (data T) {
	l.t.Helper()
	l.until("event: " + kind)
	if err := json.Unmarshal([]byte(l.until("data: ")), &data); err != nil {
		l.t.Fatal(err)
	}
	return data
}

func (l listener) wantEnd() {
	l.t.Helper()
	for l.lines.Scan() {
		continue
	}
	if err := l.lines.Err(); err != nil {
		l.t.Errorf("the stream did not end in good order: %v", err)
	}
}

func TestEventsFollowAJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	all := listenTo(t, r.open("GET", "/v1/events", "", "Authorization", "Bearer "+r.readToken))
	const name = "a\n\nevent: deleted\ndata: {}.mkv"
	job := decoded[resource.Job](t, r.do("POST", "/v1/jobs", string(must(json.Marshal(resource.Request{
		Source: r.write(name, ""), Output: "out.mp4", Webhook: "http://127.0.0.1:1/hunter2", Paused: true,
	})))), http.StatusCreated)
	if told := next[resource.Job](all, "job"); told.Source != job.Source || told.State != resource.Queued || strings.Contains(told.Webhook, "hunter2") {
		t.Errorf("its first event is %+v", told)
	}

	one := listenTo(t, r.open("GET", "/v1/events?job="+job.ID, ""))
	r.submit(`, "paused": true`)
	r.do("POST", "/v1/jobs/"+job.ID+"/resume", "")
	if told := next[resource.Change](all, "progress"); told.ID != job.ID || told.Progress.Done != 0.5 {
		t.Errorf("its progress is %+v", told)
	}
	r.outcomes <- resource.Outcome{Made: 1}
	told := next[resource.Job](one, "job")
	if told.Waiting != resource.WaitsPaused {
		t.Errorf("its own stream starts with %+v", told)
	}
	for ; told.State != resource.Succeeded; told = next[resource.Job](one, "job") {
		if told.ID != job.ID {
			t.Errorf("its own stream has %+v", told)
		}
	}

	r.do("DELETE", "/v1/jobs/"+job.ID, "")
	r.do("PUT", "/v1/settings", `{"paused": true}`)
	r.queue.Announce(queue.Event{Kind: "library", ID: "films"})
	if next[resource.Change](all, "deleted").ID != job.ID || !next[resource.Settings](all, "settings").Paused || next[resource.Change](all, "library").ID != "films" {
		t.Error("the deletion, the settings or the library is told wrongly")
	}
	all.until(": ")
	r.stop()
	all.wantEnd()
}

func TestAStreamEndsWithItsCredentials(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	signedIn := r.do("POST", "/v1/session", `{"token": "`+r.readToken+`"}`, "Authorization", "")
	cookie, keyed := signedIn.Cookies()[0], "/key/"+signedIn.Header.Get("Headroom-Key")
	// The assets need no key, so nothing else may be reached by way of them.
	for _, path := range []string{"/assets/../v1/server", "/assets/%2e%2e/v1/server", "/assets%2F..%2Fv1/server"} {
		if a := r.do("GET", path, "", "Authorization", "", "Cookie", cookie.Name+"="+cookie.Value); a.StatusCode != http.StatusNotFound {
			t.Errorf("%s gives %s", path, a.Status)
		}
	}
	session := []string{"Authorization", "", "Cookie", cookie.Name + "=" + cookie.Value}
	if server := decoded[resource.Server](t, r.do("GET", keyed+"/v1/server", "", session...), http.StatusOK); !server.ReadOnly || server.Roots[0] != r.root {
		t.Errorf("the session sees %+v", server)
	}
	bySession, byToken := listenTo(t, r.open("GET", keyed+"/v1/events", "", session...)), listenTo(t, r.open("GET", "/v1/events", ""))
	if out := r.do("DELETE", "/v1/session", "", session...); out.StatusCode != http.StatusNoContent || out.Cookies()[0].MaxAge >= 0 {
		t.Errorf("signing out gives %s and %v", out.Status, out.Header)
	}
	bySession.wantEnd()
	if err := os.Remove(filepath.Join(r.data, "token")); err != nil {
		t.Fatal(err)
	}
	byToken.wantEnd()
}

func TestStreamsAreBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	var last *http.Response
	for range mostStreams {
		last = r.open("GET", "/v1/events", "")
		listenTo(t, last)
	}
	over := r.do("GET", "/v1/events", "")
	if p := decoded[resource.Problem](t, over, http.StatusTooManyRequests); p.Code != diag.LimitExceeded || over.Header.Get("Retry-After") == "" {
		t.Errorf("one more gets %s", over.text)
	}
	last.Body.Close()
	for deadline := time.Now().Add(time.Minute); r.open("GET", "/v1/events", "").StatusCode != http.StatusOK; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a stream that was closed keeps its place")
		}
	}
}

func TestMetricsAddUpTheJobs(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	r.submit(`, "replace": true`)
	r.outcomes <- resource.Outcome{Made: 1, Skipped: 1, SourceBytes: 900, Bytes: 200, Results: []resource.Result{
		{Frames: 250, SourceBytes: 900, Bytes: 200, Replaced: true}, {Frames: 7, Skipped: &diag.Notice{Code: diag.Finished}},
	}}
	r.submit(`, "paused": true`)
	r.await(r.submit("").ID, func(job resource.Job) bool { return job.Progress != nil && job.Progress.FPS > 0 })
	listenTo(t, r.open("GET", "/v1/events", ""))
	scrape := r.do("GET", "/metrics", "", "Authorization", "Bearer "+r.readToken).text
	for _, line := range []string{
		`jobs{state="queued"} 1`, `jobs{state="running"} 1`, `jobs{state="succeeded"} 1`, `jobs{state="failed"} 0`,
		`jobs_ended_total{state="succeeded"} 1`, `jobs_ended_total{state="failed"} 0`, `outputs_total{result="skipped"} 1`,
		"source_bytes 900", "output_bytes 200", "freed_bytes 700", "frames_total 250", "frames_per_second 40", "held 0", "event_streams 1",
	} {
		if !strings.Contains(scrape, "\nheadroom_server_"+line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
}
