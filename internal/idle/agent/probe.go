//go:build linux

package agent

import (
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"headroom/api/v1alpha1"
	"headroom/internal/idle/colocate"
)

// prober times one request a tick.
type prober struct {
	client *http.Client
	woken  chan struct{}

	mu sync.Mutex
	// latencies holds the last of each URL.
	latencies map[string]time.Duration
	budget    time.Duration
}

// probeTargets are on this node, and ready: one that is still starting would hold best-effort work back for nothing.
func (a *agent) probeTargets() (urls []string, budget time.Duration) {
	probe := a.spec.CPU.Budget.Probe
	if probe == nil || a.spec.CPU.Mode != v1alpha1.Feedback || inactive(a.state) {
		return nil, 0
	}
	ready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	for _, pod := range a.view.Pods {
		if pod.Namespace == string(probe.Namespace) && labels.SelectorFromSet(probe.PodSelector).Matches(labels.Set(pod.Labels)) &&
			pod.Status.PodIP != "" && pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, ready) {
			urls = append(urls, "http://"+net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(probe.Port)))+probe.Path)
		}
	}
	return urls, time.Duration(probe.LatencyMicros) * time.Microsecond
}

func startProber(ctx context.Context) *prober {
	// Pods are asked directly, never through a proxy, and cannot send the agent elsewhere.
	p := &prober{woken: make(chan struct{}, 1), client: &http.Client{
		Transport:     &http.Transport{IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	go func() {
		for turn := 0; ctx.Err() == nil; turn++ {
			var next <-chan time.Time
			if p.hasTargets() {
				next = time.After(colocate.Tick)
				p.probe(ctx, turn)
			}
			select {
			case <-ctx.Done():
			case <-next:
			case <-p.woken:
			}
		}
	}()
	return p
}

func (p *prober) setTargets(urls []string, budget time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.latencies) == 0 && len(urls) > 0 && len(p.woken) == 0 {
		p.woken <- struct{}{}
	}
	latencies := map[string]time.Duration{}
	for _, url := range urls {
		latencies[url] = p.latencies[url]
	}
	p.latencies, p.budget = latencies, budget
}

func (p *prober) hasTargets() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.latencies) > 0
}

func (p *prober) worst() (latency time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, last := range p.latencies {
		latency = max(latency, last)
	}
	return latency
}

func (p *prober) probe(ctx context.Context, turn int) {
	p.mu.Lock()
	urls, limit := slices.Sorted(maps.Keys(p.latencies)), p.budget+colocate.Tick
	// One that was too slow is asked again at once, so that a single slow answer does not stand for many ticks.
	at := slices.IndexFunc(urls, func(url string) bool { return p.latencies[url] > p.budget })
	p.mu.Unlock()
	if len(urls) == 0 {
		return
	} else if at < 0 {
		at = turn % len(urls)
	}
	latency := p.time(ctx, urls[at], limit)
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, wanted := p.latencies[urls[at]]; wanted {
		p.latencies[urls[at]] = latency
	}
}

// time gives the limit for a request that fails.
func (p *prober) time(ctx context.Context, url string, limit time.Duration) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return limit
	}
	request.Header.Set("User-Agent", "headroom-agent")
	started := time.Now()
	response, err := p.client.Do(request)
	if err != nil {
		return limit
	}
	latency := time.Since(started)
	_, _ = io.CopyN(io.Discard, response.Body, 1<<20) // so that the connection is kept
	if response.Body.Close(); response.StatusCode >= http.StatusInternalServerError {
		return limit
	}
	return latency
}
