package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/kube"
	"headroom/internal/lab/experiment/colocation"
	"headroom/internal/lab/load"
)

// rig adds the benchmark's measurements to what a study needs.
type rig struct{ *colocation.Rig }

// RateFor finds the rate of requests at which the service, alone, uses a part of its CPUs.
func (r rig) RateFor(ctx context.Context, share float64) (float64, error) {
	if err := r.Switch(ctx, colocation.Alone, v1alpha1.CPUPolicy{}, false); err != nil {
		return 0, err
	}
	rate := 20000 * share
	for range 3 {
		t, err := r.Measure(ctx, load.Demand{Rate: rate, Duration: time.Second}, 0)
		if err != nil {
			return 0, err
		} else if t.Errors.Total() > 0 {
			return 0, fmt.Errorf("at %.0f requests a second, %s", rate, t.Errors.Explain())
		}
		rate *= min(4, share*float64(r.CPUs)/t.ServiceCPUs)
	}
	return rate, nil
}

// agentMetrics gives a function that reads metrics without labels from the node's agent.
func (r rig) agentMetrics(ctx context.Context) (func(name string) (float64, error), error) {
	conn, err := kube.Connect(r.Place)
	if err != nil {
		return nil, err
	}
	pods, err := conn.API.Pods("").List(ctx, metav1.ListOptions{
		FieldSelector: "spec.nodeName=" + r.Node, LabelSelector: "app.kubernetes.io/name=headroom,app.kubernetes.io/component=agent",
	})
	if err != nil {
		return nil, err
	} else if len(pods.Items) != 1 {
		return nil, fmt.Errorf("%s has %d agents", r.Node, len(pods.Items))
	}
	pod := pods.Items[0]
	return func(name string) (float64, error) {
		text, err := conn.API.Pods(pod.Namespace).ProxyGet("", pod.Name, "8080", "metrics", nil).DoRaw(ctx)
		if err != nil {
			return 0, err
		}
		if line := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(text); line != nil {
			return strconv.ParseFloat(string(line[1]), 64)
		}
		return 0, fmt.Errorf("the agent has no metric %s", name)
	}, nil
}
