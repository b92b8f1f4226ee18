package api

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"headroom/internal/serve/access"
	"headroom/internal/serve/confine"
	"headroom/internal/serve/database"
	"headroom/internal/serve/page"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// rig is the API behind its checks, on a real queue. An attempt at a job lasts until the test gives its outcome.
type rig struct {
	t                *testing.T
	root, data       string
	url, link        string
	token, readToken string
	queue            *queue.Queue
	outcomes         chan resource.Outcome
	stop             func()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newRig has the file clip.mkv in its root.
func newRig(t *testing.T, public string) *rig {
	t.Helper()
	r := &rig{t: t, root: must(filepath.EvalSymlinks(t.TempDir())), data: t.TempDir(), outcomes: make(chan resource.Outcome)}
	r.write("clip.mkv", "not read")
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	db := must(database.Open(t.Context(), r.data))
	r.queue = must(queue.New(t.Context(), db, queue.Options{Jobs: 1, Log: log}))
	bounds := must(confine.New(confine.Options{Roots: []string{r.root}, Data: r.data, AllowHosts: []string{"127.0.0.1"}}))
	server := must(access.Listen(access.Options{Data: r.data, Listen: "127.0.0.1:0", URL: public, Log: log}))
	handler := New(Options{Queue: r.queue, Bounds: bounds, Page: page.Handler(), Version: "v1.2.3", Log: log})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.queue.Run(ctx, r) })
	running.Go(func() { _ = server.Serve(ctx, handler) })
	r.stop = sync.OnceFunc(func() { cancel(); running.Wait(); db.Close() })
	t.Cleanup(r.stop)
	read := func(name string) string {
		return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(r.data, name)))))
	}
	r.url, r.link, r.token, r.readToken = server.Address(), server.Link(), read("token"), read("token-read")
	return r
}

func (r *rig) Run(ctx context.Context, _ queue.Task, tell func(resource.Progress)) resource.Outcome {
	tell(resource.Progress{Done: 0.5, FPS: 40})
	select {
	case outcome := <-r.outcomes:
		return outcome
	case <-ctx.Done():
		return resource.Outcome{Error: new(diag.Of(ctx.Err()))}
	}
}

func (*rig) Discard(context.Context, queue.Task) error { return nil }

func (r *rig) write(name, text string) string {
	path := filepath.Join(r.root, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		r.t.Fatal(err)
	}
	return path
}

// open sends the token, and a body as JSON. headers are names and values in turn, and an empty value removes one.
func (r *rig) open(method, path, body string, headers ...string) *http.Response {
	r.t.Helper()
	request := must(http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body)))
	headers = append([]string{"Authorization", "Bearer " + r.token, "Content-Type", "application/json"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			request.Header.Del(headers[i])
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { response.Body.Close() })
	return response
}

type answered struct {
	*http.Response
	text string
}

func (r *rig) do(method, path, body string, headers ...string) answered {
	r.t.Helper()
	response := r.open(method, path, body, headers...)
	return answered{response, string(must(io.ReadAll(response.Body)))}
}

// decoded wants an answer to have a status.
func decoded[T any](t *testing.T, a answered, status int) (body T) {
	t.Helper()
	if err := json.Unmarshal([]byte(a.text), &body); a.StatusCode != status || err != nil {
		t.Fatalf("%s %s gave %d, not %d (%v): %.500s", a.Request.Method, a.Request.URL.Path, a.StatusCode, status, err, a.text)
	}
	return body
}

// submit sends clip.mkv, with more of the request's JSON.
func (r *rig) submit(more string) resource.Job {
	r.t.Helper()
	return decoded[resource.Job](r.t, r.do(http.MethodPost, "/v1/jobs", `{"source": "clip.mkv", "output": "out.mp4"`+more+`}`), http.StatusCreated)
}

func (r *rig) await(id string, holds func(resource.Job) bool) resource.Job {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if job := decoded[resource.Job](r.t, r.do(http.MethodGet, "/v1/jobs/"+id, ""), http.StatusOK); holds(job) {
			return job
		}
	}
	r.t.Fatalf("job %s never got there", id)
	return resource.Job{}
}

// finish runs a job to an outcome.
func (r *rig) finish(outcome resource.Outcome) resource.Job {
	r.t.Helper()
	job := r.submit("")
	r.outcomes <- outcome
	return r.await(job.ID, func(job resource.Job) bool { return job.State.Ended() })
}
