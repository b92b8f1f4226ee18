package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster"
	"headroom/internal/cluster/kube"
	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/machine/pool"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// These tests are of what test/e2e cannot bring about at will: an outage, nodes that lend, and another server's Transcodes.

func init() { retryInterval = time.Millisecond }

// backend speaks to an API server that has only these routes, each of which gives its answer.
func backend(t *testing.T, routes map[string]func(*http.Request) (int, string)) (*Backend, *httptest.Server) {
	mux := http.NewServeMux()
	for route, answer := range routes {
		mux.HandleFunc(strings.Replace(route, " /", " /apis/headroom.dev/v1alpha1/", 1), func(w http.ResponseWriter, r *http.Request) {
			status, body := answer(r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		})
	}
	server, config := httptest.NewServer(mux), filepath.Join(t.TempDir(), "config")
	t.Cleanup(server.Close)
	t.Setenv("KUBECONFIG", config)
	text := fmt.Sprintf("clusters: [{name: a, cluster: {server: %q}}]\ncontexts: [{name: a, context: {cluster: a}}]\ncurrent-context: a", server.URL)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	client, err := cluster.Connect(kube.Place{Namespace: "n"})
	if err != nil {
		t.Fatal(err)
	}
	template := func(map[string]string) (s cluster.Submission, _ error) {
		s.Spec.Workers = v1alpha1.Workers{Shape: v1alpha1.Quota, PriorityClassName: "own"}
		return s, nil
	}
	return New(client, template, slog.New(slog.DiscardHandler)), server
}

func TestAnIdleJobIsBestEffortOnlyWhereANodeLends(t *testing.T) {
	for _, c := range []struct {
		priority    pool.Priority
		state, want string
	}{{pool.Idle, "Active", "BestEffort "}, {pool.Idle, "Observing", "Quota own"}, {0, "Active", "Quota own"}} {
		b, _ := backend(t, map[string]func(*http.Request) (int, string){"GET /colocationnodes": func(*http.Request) (int, string) {
			return http.StatusOK, `{"items": [{"status": {"state": "` + c.state + `"}}]}`
		}})
		s, err := b.submission(t.Context(), "id", job.Spec{Resources: job.Resources{Priority: c.priority}})
		if w := s.Spec.Workers; err != nil || fmt.Sprint(w.Shape, " ", w.PriorityClassName) != c.want || *s.Spec.TTLSecondsAfterFinished != defaultTTL {
			t.Errorf("%+v gives %+v, %v", c, s.Spec, err)
		}
	}
}

func TestAJobWaitsOutAnOutage(t *testing.T) {
	b, server := backend(t, nil)
	server.Close()
	ctx, pause := context.WithCancel(t.Context())
	var told []string
	_, err := b.Run(ctx, "id", job.Spec{}, func(e encode.Event) {
		told = append(told, e.Note.Message)
		pause()
	})
	if !errors.Is(err, context.Canceled) || len(told) != 1 || !strings.Contains(told[0], "cannot reach the cluster") || len(b.unstopped) != 1 {
		t.Errorf("it tells %q, ends with %v, and leaves %d for later", told, err, len(b.unstopped))
	}
}

func TestAnAttemptDeletesTheTranscodesOfAnotherRecipe(t *testing.T) {
	dir, deleted := t.TempDir(), make(chan string, 10)
	b, _ := backend(t, map[string]func(*http.Request) (int, string){
		"GET /namespaces/n/transcodes": func(r *http.Request) (int, string) {
			if r.FormValue("labelSelector") != "headroom.dev/job=id" {
				return http.StatusBadRequest, ""
			}
			return http.StatusOK, `{"items": [{"metadata": {"name": "earlier"}, "spec": {"suspend": true}}]}`
		},
		"DELETE /namespaces/n/transcodes/{name}": func(r *http.Request) (int, string) {
			deleted <- r.PathValue("name")
			return http.StatusOK, "{}"
		},
	})
	for source, want := range map[string]int{filepath.Join(dir, "missing.mp4"): 0, "pvc://media/a.mp4": 1} {
		_, err := b.Run(t.Context(), "id", job.Spec{Files: job.Files{Sources: []string{source}, Output: "pvc://media/b.mp4"}}, func(encode.Event) {})
		if err != nil || len(deleted) != want || want > 0 && <-deleted != "earlier" {
			t.Errorf("with the source %s, want %d deleted: %v", source, want, err)
		}
	}
}

func TestTendSuspendsOnlyThisQueuesStoppedJobs(t *testing.T) {
	list := v1alpha1.TranscodeList{}
	for _, name := range []string{"running", "foreign", "finished", "paused"} {
		var each v1alpha1.Transcode
		if each.Name, each.Labels = name, map[string]string{"headroom.dev/job": name}; name == "finished" {
			each.Status.Phase = v1alpha1.Succeeded
		}
		list.Items = append(list.Items, each)
	}
	listed, _ := json.Marshal(list)
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	defer stop()
	patched := make(chan string, 100)
	b, _ := backend(t, map[string]func(*http.Request) (int, string){
		"GET /namespaces/n/transcodes": func(*http.Request) (int, string) { return http.StatusOK, string(listed) },
		"PATCH /namespaces/n/transcodes/{name}": func(r *http.Request) (int, string) {
			if patched <- r.PathValue("name"); len(patched) > 1 {
				stop()
			}
			return http.StatusInternalServerError, "" // so that it has to try again
		},
	})
	b.running.Store("running", nil)
	b.Tend(ctx, func(_ context.Context, id string) (resource.Job, error) {
		return resource.Job{}, map[string]error{"foreign": diag.Errorf(diag.NotFound, "no such job")}[id]
	})
	if len(patched) != 2 || <-patched != "paused" || <-patched != "paused" {
		t.Error("want the paused job's Transcode suspended, and again after a failure")
	}
}
