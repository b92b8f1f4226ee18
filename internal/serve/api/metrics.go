package api

import (
	"context"
	"database/sql"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/serve/webhook"
)

// metrics are set as they are asked for, but for the counters, which count from the server's start.
type metrics struct {
	queue                                               *queue.Queue
	sender                                              *webhook.Sender
	jobs, webhooks                                      *prometheus.GaugeVec
	sourceBytes, outputBytes, freed, fps, held, streams prometheus.Gauge
	ended, outputs                                      *prometheus.CounterVec
	frames                                              prometheus.Counter
}

// Collectors describe the server's metrics, for the reference.
func Collectors() []prometheus.Collector { return describeMetrics().collectors() }

func describeMetrics() *metrics {
	named := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Name: "headroom_server_" + name, Help: help}
	}
	gauge := func(name, help string) prometheus.Gauge {
		return prometheus.NewGauge(prometheus.GaugeOpts(named(name, help)))
	}
	byState := func(name, help string) *prometheus.GaugeVec {
		return prometheus.NewGaugeVec(prometheus.GaugeOpts(named(name, help)), []string{"state"})
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts(named(name, help)), labels)
	}
	return &metrics{
		jobs:        byState("jobs", "Jobs in the queue and the history."),
		webhooks:    byState("webhooks", "The history's webhooks that have not arrived: retrying, or failed for good."),
		sourceBytes: gauge("source_bytes", "The size of the history's sources that got an output."),
		outputBytes: gauge("output_bytes", "The size of those outputs."),
		freed:       gauge("freed_bytes", "The space that replacing the history's sources has given back."),
		fps:         gauge("frames_per_second", "The speed of the running jobs together."),
		held:        gauge("held", "1 while the server is paused or outside its working hours."),
		streams:     gauge("event_streams", "Streams of events that are open."),
		ended:       counters("jobs_ended_total", "Jobs that have ended.", "state"),
		outputs:     counters("outputs_total", "Outputs of those jobs: made, skipped or failed.", "result"),
		frames:      prometheus.NewCounter(prometheus.CounterOpts(named("frames_total", "Frames in the outputs that were made, up to 1000 outputs a job."))),
	}
}

func (m *metrics) collectors() []prometheus.Collector {
	return []prometheus.Collector{m.jobs, m.webhooks, m.sourceBytes, m.outputBytes, m.freed, m.fps, m.held, m.streams, m.ended, m.outputs, m.frames}
}

func newMetrics(q *queue.Queue, sender *webhook.Sender) *metrics {
	m := describeMetrics()
	m.queue, m.sender = q, sender
	// A series that starts at 1 shows no increase, and would hide the first failure from an alert.
	for _, state := range []resource.State{resource.Succeeded, resource.Failed, resource.Cancelled} {
		m.ended.WithLabelValues(string(state))
	}
	m.add(resource.Outcome{})
	q.OnEnd(func(_ context.Context, _ *sql.Tx, job resource.Job, _ resource.Request) error {
		m.ended.WithLabelValues(string(job.State)).Inc()
		m.add(job.Outcome)
		return nil
	})
	return m
}

func (m *metrics) add(o resource.Outcome) {
	for result, n := range map[string]int{"made": o.Made, "skipped": o.Skipped, "failed": o.Failures} {
		m.outputs.WithLabelValues(result).Add(float64(n))
	}
	for _, r := range o.Results {
		if r.Error == nil && r.Skipped == nil {
			m.frames.Add(float64(r.Frames))
		}
	}
}

func (m *metrics) refresh(ctx context.Context) error {
	t, err := m.queue.Totals(ctx)
	if err != nil {
		return err
	}
	for state, n := range map[resource.State]int{
		resource.Queued: t.Queued, resource.Running: t.Running, resource.Succeeded: t.Succeeded, resource.Failed: t.Failed, resource.Cancelled: t.Cancelled,
	} {
		m.jobs.WithLabelValues(string(state)).Set(float64(n))
	}
	m.sourceBytes.Set(float64(t.SourceBytes))
	m.outputBytes.Set(float64(t.Bytes))
	m.freed.Set(float64(t.FreedBytes))
	var held, fps float64
	if m.queue.Settings().Paused || !m.queue.Working() {
		held = 1
	}
	running, _, err := m.queue.List(ctx, queue.Filter{States: []resource.State{resource.Running}, Limit: queue.MostListed})
	for _, job := range running {
		if job.Progress != nil {
			fps += job.Progress.FPS
		}
	}
	m.held.Set(held)
	m.fps.Set(fps)
	if err != nil || m.sender == nil {
		return err
	}
	retrying, failed, err := m.sender.Counts(ctx)
	m.webhooks.WithLabelValues("retrying").Set(float64(retrying))
	m.webhooks.WithLabelValues("failed").Set(float64(failed))
	return err
}

func registerMetrics(api huma.API, m *metrics) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.collectors()...)
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scrape := promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})

	op := serverOperation(http.MethodGet, "/metrics", "get-metrics", "Get metrics for Prometheus")
	op.Responses = map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}}}}}
	huma.Register(api, op, func(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			scrape.ServeHTTP(w, r)
		}}, problem(m.refresh(ctx))
	})
}
