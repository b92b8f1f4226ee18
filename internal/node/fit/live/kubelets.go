package live

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"headroom/internal/cluster/kube"
	"headroom/internal/node/fit"
)

// kubelet is a request that the API server passes on to a node. It needs the right to get nodes/proxy.
func (c *Client) kubelet(node, path string) *rest.Request {
	return c.Get().Resource("nodes").Name(node).SubResource("proxy").Suffix(path).Timeout(5 * time.Second).MaxRetries(0)
}

// queryAll calls ask for each of n nodes, several at once. It returns how many failed, and one of their errors.
func queryAll(n int, ask func(i int) error) (int, error) {
	var group errgroup.Group
	var failures atomic.Int32
	group.SetLimit(32)
	for i := range n {
		group.Go(func() error {
			err := ask(i)
			if err != nil {
				failures.Add(1)
			}
			return err
		})
	}
	err := group.Wait()
	return int(failures.Load()), err
}

var coreCounts = regexp.MustCompile(`(?m)^machine_cpu_(physical_)?cores\{.*\} (\d+)`)

// Kubelet fills in a node's settings, and its threads a core where that matters.
func (c *Client) Kubelet(ctx context.Context, node *fit.Node) error {
	var config struct{ KubeletConfig *fit.Kubelet }
	if err := kube.Fetch(ctx, c.kubelet(node.Name, "configz"), &config); err != nil {
		return err
	}
	if node.Kubelet = config.KubeletConfig; !node.Kubelet.WholeCores() {
		return nil
	}
	metrics, _ := kube.Body(ctx, c.kubelet(node.Name, "metrics/cadvisor")) // without them, the count says what it assumes
	counts := map[string]int{}
	for _, line := range coreCounts.FindAllSubmatch(metrics, 2) {
		counts[string(line[1])], _ = strconv.Atoi(string(line[2]))
	}
	if cores := counts["physical_"]; cores > 0 {
		node.ThreadsPerCore = counts[""] / cores
	}
	return nil
}

// Kubelets does that for several. The note tells of those that did not answer.
func (c *Client) Kubelets(ctx context.Context, nodes []fit.Node) (note string) {
	failures, err := queryAll(len(nodes), func(i int) error { return c.Kubelet(ctx, &nodes[i]) })
	if err == nil {
		return ""
	}
	return fmt.Sprintf("%d of %d kubelets did not give their settings: %v.", failures, len(nodes), c.explain(err))
}

// usage is what a kubelet's summary says of a pod.
type usage struct {
	PodRef struct{ UID string }
	CPU    struct {
		Time                 time.Time
		UsageCoreNanoSeconds int64
	}
	Memory struct{ WorkingSetBytes int64 }
}

// Use watches some running pods for a time. It gives their mean CPU, the largest working set that it saw, and how many it saw.
func (c *Client) Use(ctx context.Context, pods []corev1.Pod, length time.Duration) (fit.Amounts, int, error) {
	const mostNodes = 50
	var nodes []string
	seen := map[string][]usage{}
	for _, pod := range pods {
		if seen[string(pod.UID)] = nil; len(nodes) < mostNodes && !slices.Contains(nodes, pod.Spec.NodeName) {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	for end := time.Now().Add(length); ; {
		summaries := make([]struct{ Pods []usage }, len(nodes))
		failures, err := queryAll(len(nodes), func(i int) error {
			return kube.Fetch(ctx, c.kubelet(nodes[i], "stats/summary").Param("only_cpu_and_memory", "true"), &summaries[i])
		})
		if failures == len(nodes) {
			return nil, 0, fmt.Errorf("cannot ask the kubelets what the pods use: %w", c.explain(err))
		}
		for _, summary := range summaries {
			for _, u := range summary.Pods {
				if samples, wanted := seen[u.PodRef.UID]; wanted && !u.CPU.Time.IsZero() {
					seen[u.PodRef.UID] = append(samples, u)
				}
			}
		}
		if time.Until(end) <= 0 {
			return sumUp(seen)
		}
		select {
		case <-ctx.Done():
			return nil, 0, ctx.Err()
		case <-time.After(min(5*time.Second, time.Until(end))):
		}
	}
}

func sumUp(seen map[string][]usage) (use fit.Amounts, pods int, _ error) {
	use = fit.Amounts{}
	for _, samples := range seen {
		if len(samples) == 0 {
			continue
		}
		first, last := samples[0].CPU, samples[len(samples)-1].CPU
		if span := last.Time.Sub(first.Time); span > 0 && last.UsageCoreNanoSeconds >= first.UsageCoreNanoSeconds {
			use[fit.CPU] += 1000 * (last.UsageCoreNanoSeconds - first.UsageCoreNanoSeconds) / span.Nanoseconds()
			pods++
		}
		for _, sample := range samples {
			use[fit.Memory] = max(use[fit.Memory], sample.Memory.WorkingSetBytes)
		}
	}
	if pods == 0 {
		return nil, 0, errors.New("the kubelets, which measure every 10 to 20 s, had no two readings of any pod; give a longer --duration")
	}
	use[fit.CPU] /= int64(pods)
	return use, pods, nil
}
