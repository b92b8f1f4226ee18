package session

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/load"
)

// Load is one run of a load generator.
type Load struct {
	URL string
	load.Demand
	// Warmup first waits for the service to answer, for up to StartTimeout, and measures nothing.
	Warmup       bool
	StartTimeout time.Duration `json:"Patience"` // the key of protocol 2
}

// direct ignores proxies, as the generators do.
var direct = &http.Client{
	Timeout: 2 * time.Second, Transport: &http.Transport{},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (l Load) run(ctx context.Context) (*record.Service, error) {
	defer direct.CloseIdleConnections()
	if l.Warmup {
		if err := l.await(ctx); err != nil || l.Duration == 0 {
			return nil, err
		}
	}
	sampling, stop := context.WithCancel(ctx)
	hits := make(chan *float64, 1)
	go func() { hits <- l.sampleHits(sampling) }()
	result, err := l.Send(ctx, l.URL, cpuset.New())
	stop()
	if err != nil || l.Warmup {
		return nil, err
	}
	service := Served(result)
	service.HitRate = <-hits
	return service, nil
}

// Served is a generator's result as a record.
func Served(r load.Result) *record.Service {
	perSecond := func(n int64) float64 { return float64(n) / r.Elapsed.Seconds() }
	s := &record.Service{
		RequestRate: perSecond(r.Requests - r.Errors.Status), RefusalRate: perSecond(r.Errors.Status), Gigabytes: perSecond(r.Bytes) / 1e9,
		Errors: r.Errors.Total(), ConnectErrors: r.Errors.Connect, Note: r.Errors.Explain(),
	}
	for i, latency := range []time.Duration{r.P50, r.P90, r.P99} {
		s.Latency = append(s.Latency, record.Percentile{Percent: []float64{50, 90, 99}[i], Milliseconds: 1000 * latency.Seconds()})
	}
	if s.Note == "" && r.Lateness > r.P99/2 {
		s.Note = "the load generator itself ran late, which makes up over half of p99; give it CPUs of its own"
	}
	return s
}

func (l Load) do(ctx context.Context, method string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, l.URL, nil)
	if err != nil {
		return nil, err
	}
	response, err := direct.Do(request)
	if err == nil {
		response.Body.Close()
	}
	return response, err
}

// await outlasts a cache whose origin is still starting. A refusal of the path itself is final.
func (l Load) await(ctx context.Context) error {
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		response, err := l.do(ctx, http.MethodGet)
		if err == nil && response.StatusCode < http.StatusBadRequest {
			return nil
		} else if err == nil {
			err = errors.New(response.Status)
		}
		if ctx.Err() != nil || time.Since(began) > l.StartTimeout || response != nil && response.StatusCode < http.StatusInternalServerError {
			return fmt.Errorf("the service does not answer well (%w); check its url", err)
		}
	}
}

// sampleHits asks for the headers twenty times a second, since wrk shows none. It stops at once if they tell of no cache.
func (l Load) sampleHits(ctx context.Context) *float64 {
	var hits, answers float64
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		response, err := l.do(ctx, http.MethodHead)
		if err != nil {
			continue
		}
		hit, told := cacheHit(response.Header)
		if !told {
			break
		}
		if answers++; hit {
			hits++
		}
	}
	if answers == 0 {
		return nil
	}
	return new(100 * hits / answers)
}

func cacheHit(h http.Header) (hit, told bool) {
	for _, name := range []string{"Cache-Status", "X-Cache", "X-Cache-Status", "CF-Cache-Status"} {
		if status := strings.ToLower(h.Get(name)); status != "" {
			return strings.Contains(status, "hit") || strings.Contains(status, "stale"), true
		}
	}
	// Varnish names a second request on a hit: the one that fetched the object.
	ids := strings.Fields(h.Get("X-Varnish"))
	return len(ids) > 1, len(ids) > 0
}
