package session

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/load"
)

func TestHitRateIsTheShareOfTheSamples(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	headers := [][2]string{{"X-Cache", "MISS"}, {"Cache-Status", "edge; hit"}, {"X-Varnish", "5 3"}, {"X-Varnish", "7"}, {"X-Cache", "Hit from a cache"}}
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if n := int(asked.Add(1)); n <= len(headers) {
			w.Header().Set(headers[n-1][0], headers[n-1][1])
		}
	}))
	defer server.Close()
	if got := (Load{URL: server.URL}).sampleHits(ctx); got == nil || *got != 60 {
		t.Errorf("the hit rate is %v", got)
	}
	if got := (Load{URL: server.URL}).sampleHits(ctx); got != nil {
		t.Errorf("a server that tells of no cache has %v%% hits", *got)
	}
}

func TestAWrongPathEndsTheTrialAtOnce(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	if _, err := (Load{URL: server.URL, Warmup: true, StartTimeout: orphanTimeout}).run(t.Context()); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v", err)
	}
}

func TestConnectErrorsAreExplained(t *testing.T) {
	if s := Served(load.Result{Requests: 1, Elapsed: 1e9, Errors: load.Errors{Connect: 3, Status: 1}}); s.Errors != 4 || s.ConnectErrors != 3 || !strings.Contains(s.Note, "tcp_tw_reuse") {
		t.Errorf("got %+v", s)
	}
}

func TestRefusalsAreNoAnswers(t *testing.T) {
	served := func(refused int64) *record.Service {
		return Served(load.Result{Requests: 1000, Elapsed: 1e9, Errors: load.Errors{Status: refused}})
	}
	if s := served(5); s.RequestRate != 995 || s.Fault() != nil {
		t.Errorf("with 5 of 1000 refused, %v a second: %v", s.RequestRate, s.Fault())
	}
	if err := served(400).Fault(); err == nil || !strings.HasPrefix(err.Error(), "40.0% of the answers") {
		t.Errorf("with 400 of 1000 refused: %v", err)
	}
}
