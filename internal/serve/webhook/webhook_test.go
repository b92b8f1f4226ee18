package webhook

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"headroom/internal/serve/confine"
	"headroom/internal/serve/database"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// server is a sender on a real queue, whose jobs fail if their source says so.
type server struct {
	*Sender
	t    *testing.T
	stop func()
}

func (server) Run(_ context.Context, task queue.Task, _ func(resource.Progress)) resource.Outcome {
	if task.Source == "bad" {
		return resource.Outcome{Error: new(diag.New(diag.SourceDamaged, "it is damaged"))}
	}
	return resource.Outcome{Made: 30, Results: make([]resource.Result, 30)}
}

func (server) Discard(context.Context, queue.Task) error { return nil }

func start(t *testing.T, data string, o Options, hosts ...string) server {
	o.Log, o.SecretFile = slog.New(slog.NewTextHandler(t.Output(), nil)), filepath.Join(data, "webhook-secret")
	o.DB = must(database.Open(t.Context(), data))
	o.Queue = must(queue.New(t.Context(), o.DB, queue.Options{Log: o.Log}))
	o.Bounds = must(confine.New(confine.Options{Roots: []string{t.TempDir()}, AllowHosts: hosts}))
	s := server{Sender: must(New(o)), t: t}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { o.Queue.Run(ctx, server{}) })
	s.stop = sync.OnceFunc(func() { cancel(); running.Wait(); o.DB.Close() })
	t.Cleanup(s.stop)
	return s
}

func (s server) submit(r resource.Request) string {
	jobs, _, err := s.options.Queue.Submit(s.t.Context(), queue.Submission{Request: r})
	return must(jobs, err)[0].ID
}

// await gives a job's first delivery once that is in a state, after an attempt.
func (s server) await(job, state string) (d resource.Delivery) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if all := must(s.Deliveries(s.t.Context(), job)); len(all) > 0 {
			if d = all[0]; d.State == state && d.Attempts > 0 {
				return d
			}
		}
	}
	s.t.Fatalf("it never was %s: %+v", state, d)
	return d
}

type call struct {
	*http.Request
	body []byte
}

// receiver answers with each status in turn, and then with the last. At 0 it never answers.
type receiver struct {
	url, host string
	calls     chan call
}

func receive(t *testing.T, statuses ...int) receiver {
	var mu sync.Mutex
	calls := make(chan call, 100)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		status := statuses[0]
		statuses = statuses[min(1, len(statuses)-1):]
		mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		if calls <- (call{r, body}); status == 0 {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, "hush", status)
	}))
	t.Cleanup(listening.Close)
	return receiver{listening.URL + "/hush?hush", listening.Listener.Addr().String(), calls}
}

func (c call) verified(t *testing.T, data string) (n resource.Notification) {
	t.Helper()
	secret := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(data, "webhook-secret")))))
	if err := must(standard.NewWebhook(secret)).Verify(c.body, c.Header); err != nil || json.Unmarshal(c.body, &n) != nil {
		t.Fatalf("%v: %s", err, c.body)
	}
	return n
}

func TestEachEndIsToldSignedAndWithoutSecrets(t *testing.T) {
	t.Parallel()
	data, own, operators := t.TempDir(), receive(t, http.StatusOK), receive(t, http.StatusAccepted)
	s := start(t, data, Options{URLs: []string{operators.url}}, own.host)
	for event, r := range map[string]resource.Request{
		"job.succeeded": {Source: "http://me:hush@" + own.host + "/a.mp4?sig=hush"}, "job.failed": {Source: "bad"}, "job.cancelled": {Source: "a", Paused: true},
	} {
		r.Webhook = own.url
		id := s.submit(r)
		if r.Paused {
			must(s.options.Queue.Cancel(t.Context(), id))
		}
		calls := []call{<-own.calls, <-operators.calls}
		for _, c := range calls {
			n := c.verified(t, data)
			if n.Type != event || n.Data.ID != id || !n.Timestamp.Equal(*n.Data.Ended) || len(n.Data.Results) != min(n.Data.Made, resource.NotifiedResults) ||
				strings.Contains(string(c.body), "hush") || c.RequestURI != "/hush?hush" || c.Header.Get("Content-Type") != "application/json" {
				t.Errorf("%s: %s got %s", event, c.RequestURI, c.body)
			}
		}
		if calls[0].Header.Get("webhook-id") == calls[1].Header.Get("webhook-id") {
			t.Error("two deliveries share an ID")
		}
		if d := s.await(id, resource.DeliveryDelivered); d.Attempts != 1 || d.NextAttempt != nil || d.Event != event {
			t.Errorf("%+v", d)
		}
	}
	if info := must(os.Stat(s.options.SecretFile)); info.Mode().Perm() != 0o600 {
		t.Errorf("the secret has the mode %v", info.Mode())
	}
}

func TestAFailureIsRetriedAndExplained(t *testing.T) {
	t.Parallel()
	for why, c := range map[string]struct {
		status, attempts int
		unallowed        bool
		timeout          time.Duration
	}{
		"answered 500 Internal Server Error": {status: http.StatusInternalServerError, attempts: 3},
		"no redirect is followed":            {status: http.StatusTemporaryRedirect, attempts: 3},
		"410 Gone":                           {status: http.StatusGone, attempts: 1},
		"no answer came in 50ms":             {timeout: 50 * time.Millisecond, attempts: 3},
		"start it with `allowHost`":          {status: http.StatusOK, attempts: 3, unallowed: true},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			to := receive(t, c.status)
			hosts, calls := []string{to.host}, c.attempts
			if c.unallowed {
				hosts, calls = nil, 0
			}
			s := start(t, t.TempDir(), Options{Backoff: slices.Repeat([]time.Duration{100 * time.Millisecond}, 2), Timeout: c.timeout}, hosts...)
			id := s.submit(resource.Request{Source: "a", Webhook: to.url})
			d := s.await(id, resource.DeliveryFailed)
			if d.Attempts != c.attempts || c.timeout == 0 && len(to.calls) != calls || !strings.Contains(d.Error, why) || strings.Contains(d.Error+d.URL, "hush") {
				t.Errorf("after %d calls: %+v", len(to.calls), d)
			}
			retrying, failed, err := s.Counts(t.Context())
			if failing := must(s.Failing(t.Context(), 10)); len(failing) != 1 || failing[0].ID != d.ID || retrying != 0 || failed != 1 || err != nil {
				t.Errorf("%d and %d fail (%v): %+v", retrying, failed, err, failing)
			}
			if err := s.options.Queue.Delete(t.Context(), id); err != nil || len(must(s.Failing(t.Context(), 10))) > 0 {
				t.Errorf("it outlasts its job: %v", err)
			}
		})
	}
}

// The first server stops during the second attempt, or before it: the second server must make that one.
func TestADeliveryOutlastsARestart(t *testing.T) {
	t.Parallel()
	for name, wait := range map[string]time.Duration{"during an attempt": 100 * time.Millisecond, "between attempts": time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			during, statuses := wait < time.Hour, []int{http.StatusServiceUnavailable, http.StatusOK}
			if during {
				statuses = slices.Insert(statuses, 1, 0)
			}
			data, to, options := t.TempDir(), receive(t, statuses...), Options{Backoff: []time.Duration{wait}, Timeout: time.Hour}
			s := start(t, data, options, to.host)
			id := s.submit(resource.Request{Source: "a", Webhook: to.url})
			first, d := <-to.calls, s.await(id, resource.DeliveryPending)
			if !strings.Contains(d.Error, "503") || d.NextAttempt.Sub(*d.LastAttempt) > wait || !during && time.Until(*d.NextAttempt) < wait/2 {
				t.Errorf("%+v", d)
			}
			if during {
				<-to.calls
			}
			s.stop()
			if !during { // the hour passes
				db := must(database.Open(t.Context(), data))
				must(db.Writer.Exec("UPDATE river_job SET scheduled_at = datetime(scheduled_at, '-1 hour', 'subsec') WHERE kind = 'webhook' AND state = 'retryable'"))
				db.Close()
			}
			s = start(t, data, options, to.host)
			d, last := s.await(id, resource.DeliveryDelivered), <-to.calls
			if first.verified(t, data).Data.ID != last.verified(t, data).Data.ID || first.Header.Get("webhook-id") != d.ID || last.Header.Get("webhook-id") != d.ID ||
				d.Attempts != 2 || d.Error != "" {
				t.Errorf("%+v came as %v, and then as %v", d, first.Header, last.Header)
			}
		})
	}
}

func TestABadSecretOrURLStopsTheStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "webhook-secret")
	for text, good := range map[string]bool{"": false, "whsec_c2hvcnQ=": false, "not base64, though it is long enough": false, "whsec_" + strings.Repeat("a", 32) + "\r\n": true} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := loadSecret(path); (err == nil) != good {
			t.Errorf("%q: %v", text, err)
		}
	}
	if _, err := New(Options{URLs: []string{"hooks.test/a"}}); err == nil || diag.Of(err).Field != "webhook" {
		t.Errorf("a URL without its scheme: %v", err)
	}
}
