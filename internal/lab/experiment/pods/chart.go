package pods

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"headroom/internal/lab/experiment/fleet"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/node/fit"
	"headroom/internal/node/fit/input"
)

// helm gives a command's output. It reads its values, if any, from a setting.
func (c *Cluster) helm(ctx context.Context, s *study.Setting, args ...string) ([]byte, error) {
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, "helm", append(args, "--namespace", c.fleet.Namespace, "--kube-context", c.place.Context)...)
	if cmd.Stderr = &log; s != nil {
		values, err := json.Marshal(c.values(*s))
		if err != nil {
			return nil, err
		}
		cmd.Args, cmd.Stdin = append(cmd.Args, "--values", "-"), bytes.NewReader(values)
	}
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errHelm
	} else if err != nil {
		cause, _, _ := strings.Cut(strings.TrimPrefix(log.String(), "Error: "), "Use --debug")
		return nil, fmt.Errorf("helm: %.400s", cmp.Or(strings.Join(strings.Fields(cause), " "), err.Error()))
	}
	return out, nil
}

var errHelm = errors.New("a chart needs helm, which is not on PATH")

// values keep the chart to one node, by the value that most charts have for it.
func (c *Cluster) values(s study.Setting) any {
	node := c.matching(s.NodeSelector)[0]
	values := map[string]any{"nodeSelector": map[string]any{corev1.LabelHostname: node.Labels[corev1.LabelHostname]}}
	return expand(merge(merge(values, c.study.Service.Values), s.Values), s.Placeholders())
}

func merge(base, over map[string]any) map[string]any {
	merged := maps.Clone(base)
	for key, value := range over {
		inner, isMap := value.(map[string]any)
		if below, wasMap := merged[key].(map[string]any); isMap && wasMap {
			value = merge(below, inner)
		}
		merged[key] = value
	}
	return merged
}

// expand makes a number of a value that is only a placeholder.
func expand(value any, placeholders map[string]string) any {
	switch v := value.(type) {
	case map[string]any:
		expanded := map[string]any{}
		for key, inner := range v {
			expanded[key] = expand(inner, placeholders)
		}
		return expanded
	case []any:
		expanded := make([]any, len(v))
		for i, inner := range v {
			expanded[i] = expand(inner, placeholders)
		}
		return expanded
	case string:
		text := study.Expand(v, placeholders)
		if text != v && text != "" && text == placeholders[strings.Trim(v, "{}")] {
			return json.Number(text)
		}
		return text
	}
	return value
}

// checkChart renders it, and sees that the node has what each of its pods asks for.
func (c *Cluster) checkChart(ctx context.Context, s study.Setting) error {
	nodes := c.matching(s.NodeSelector)
	if len(nodes) == 0 {
		return fmt.Errorf("no node that takes pods has the labels %s", labels.Set(s.NodeSelector))
	}
	if _, done := c.rendered[s.Shape()]; !done {
		manifests, err := c.helm(ctx, &s, "template", c.fleet.Name, c.study.Service.Chart)
		c.rendered[s.Shape()] = cmp.Or(err, holds(nodes[0], manifests))
	}
	return c.rendered[s.Shape()]
}

func holds(n *node, manifests []byte) error {
	var chart input.Manifests
	_ = chart.Read("", manifests) // what is wrong with them is for the API server to say
	for _, d := range chart.DaemonSets {
		chart.Workloads = append(chart.Workloads, fit.NewWorkload("DaemonSet", d.ObjectMeta, d.Spec.Template, d.Spec.Selector))
	}
	for _, w := range chart.Workloads {
		count, _ := n.count(w)
		for _, r := range count.Resources {
			if r.Fits == 0 {
				return fmt.Errorf("the chart asks for %s of %s, and %s has %s to give", fit.Text(r.Name, r.Request), r.Name, n.Name, fit.Text(r.Name, r.Free))
			}
		}
	}
	return nil
}

func (c *Cluster) install(ctx context.Context, s study.Setting) error {
	_, err := c.helm(ctx, &s, "install", c.fleet.Name, c.study.Service.Chart)
	return err
}

func (c *Cluster) uninstall(ctx context.Context) error {
	if c.study.Service == nil || c.study.Service.Chart == "" {
		return nil
	}
	if _, err := c.helm(ctx, nil, "uninstall", c.fleet.Name, "--ignore-not-found"); !errors.Is(err, errHelm) {
		return err
	}
	return nil
}

// awaitChart gives the first of its pods that the selector finds, once that is ready.
func (c *Cluster) awaitChart(ctx context.Context) (found *corev1.Pod, err error) {
	selector := labels.SelectorFromSet(c.study.Service.Selector)
	ready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
	began := time.Now()
	err = c.fleet.Await(ctx, func(pods []corev1.Pod) (bool, error) {
		at := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
			return !fleet.Own(pod) && selector.Matches(labels.Set(pod.Labels))
		})
		if at < 0 {
			return time.Since(began) > fleet.ScheduleGrace, nil
		}
		found = &pods[at]
		return slices.ContainsFunc(found.Status.Conditions, ready), nil
	})
	if err == nil && found == nil {
		err = fmt.Errorf("the chart made no pod with the label %s and those of service.selector", fleet.Label)
	}
	return found, err
}
