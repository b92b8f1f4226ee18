package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"headroom/api/v1alpha1"
	"headroom/internal/lab/experiment/colocation"
	"headroom/internal/lab/load"
)

// Thresholds checks that the node is held to each of three, at a rate of requests.
func (r rig) Thresholds(ctx context.Context, rate float64, observe bool) (checks []Check, _ error) {
	for i, percent := range []int32{80, 65, 50} { // a limit falls at once, so this way it has least to settle
		if err := r.Switch(ctx, colocation.Headroom, colocation.Threshold(percent), observe); err != nil {
			return nil, err
		}
		settle := 2 * time.Second
		if i == 0 && !observe {
			settle = colocation.ThresholdWarmup
		}
		t, err := r.Measure(ctx, load.Demand{Rate: rate, Duration: 5 * time.Second}, settle)
		if err != nil {
			return nil, err
		}
		checks = append(checks, check(math.Abs(busy(t)-float64(percent)) <= 5, "with nginx at %.0f%%, a threshold of %d%% holds ± 5: %.1f%% (p99 %v, %.1f fps)",
			100*t.ServiceCPUs/float64(r.CPUs), percent, busy(t), t.P99.Round(time.Microsecond), t.FPS))
	}
	return checks, nil
}

// Surge triples a rate of requests for a while, and watches what the agent grants.
func (r rig) Surge(ctx context.Context, rate float64, observe bool) ([]Check, error) {
	const surge, recovery = 1500 * time.Millisecond, 20 * time.Second
	if err := r.Switch(ctx, colocation.Headroom, colocation.Threshold(65), observe); err != nil {
		return nil, err
	}
	metric, err := r.agentMetrics(ctx)
	if err != nil {
		return nil, err
	}
	steady, err := r.Measure(ctx, load.Demand{Rate: rate, Duration: 2 * time.Second}, 10*time.Second)
	if err != nil {
		return nil, err
	}
	// until sends a load, and gives the time at which the grant first met a condition, or -1.
	// It asks seldom, since the agent answers on the service's CPUs, which lowers the grant.
	until := func(l load.Demand, met func(granted float64) bool) (time.Duration, error) {
		var sending errgroup.Group
		started, found := time.Now(), time.Duration(-1)
		sending.Go(func() error { _, err := r.Send(ctx, l); return err })
		for ; found < 0 && time.Since(started) < l.Duration; time.Sleep(l.Duration / 15) {
			if granted, err := metric("headroom_agent_granted_cpus"); err != nil {
				return 0, errors.Join(err, sending.Wait())
			} else if met(granted) {
				found = time.Since(started).Round(10 * time.Millisecond)
			}
		}
		return found, sending.Wait()
	}
	before, err := metric("headroom_agent_granted_cpus")
	if err != nil {
		return nil, err
	}
	fell, err := until(load.Demand{Rate: 3 * rate, Duration: surge}, func(granted float64) bool { return granted <= before-steady.ServiceCPUs })
	if err != nil {
		return nil, err
	}
	surged, err := r.Measure(ctx, load.Demand{Rate: 3 * rate, Duration: 3 * time.Second}, 0)
	if err != nil {
		return nil, err
	}
	rose, err := until(load.Demand{Rate: rate, Duration: recovery}, func(granted float64) bool { return granted >= 0.9*before })
	after := func(took time.Duration) string {
		if took < 0 || fell < 0 {
			return "it did not"
		}
		return "after " + took.String()
	}
	return []Check{
		check(fell >= 0 && fell <= time.Second, "when the load triples, the grant of %.2f CPUs falls by nginx's %.2f within a second: %s", before, steady.ServiceCPUs, after(fell)),
		check(math.Abs(busy(surged)-65) <= 5, "with nginx then at %.0f%%, the threshold of 65%% holds ± 5: %.1f%%", 100*surged.ServiceCPUs/float64(r.CPUs), busy(surged)),
		check(fell >= 0 && rose >= 0, "afterwards nine tenths of it come back: %s", after(rose)),
	}, err
}

// Cost fills the node up to a number of pods, of which a fifth are best-effort, and measures the agent under load with the default policy.
// The pods stay, so it comes last.
func (r rig) Cost(ctx context.Context, rate float64, pods int, length time.Duration) ([]Check, error) {
	if err := r.Switch(ctx, colocation.Headroom, v1alpha1.CPUPolicy{}, false); err != nil {
		return nil, err
	}
	if err := r.Call(ctx, string(colocation.Headroom), "rest", nil, nil); err != nil { // the runtime starts pods sooner
		return nil, err
	}
	sleepers := make([]*corev1.Pod, pods)
	for i := range sleepers {
		requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1m")}
		if i < pods/5 {
			requests = colocation.Batch(1, 64)
		}
		sleepers[i] = r.Pod(fmt.Sprint("sleeper-", i), r.Node, requests, "encode", "0")
	}
	for some := range slices.Chunk(sleepers, 10) {
		if err := r.Start(ctx, some...); err != nil {
			return nil, err
		}
	}
	if err := r.Call(ctx, string(colocation.Headroom), "run", nil, nil); err != nil {
		return nil, err
	}
	metric, err := r.agentMetrics(ctx)
	if err != nil {
		return nil, err
	}
	before, err := metric("process_cpu_seconds_total")
	if err != nil {
		return nil, err
	}
	t, errLoad := r.Measure(ctx, load.Demand{Rate: rate, Duration: length}, 0)
	after, errCPU := metric("process_cpu_seconds_total")
	memory, errMemory := metric("process_resident_memory_bytes")
	share := 100 * (after - before) / t.Elapsed.Seconds()
	return []Check{
		check(share < 1, "with %d more pods, the agent uses under 1%% of a CPU: %.2f%% over %v, in which the CPUs were %.0f%% busy", pods, share, length, busy(t)),
		check(memory < 50e6, "and under 50 MB: %.1f MB resident", memory/1e6),
	}, errors.Join(errLoad, errCPU, errMemory)
}
