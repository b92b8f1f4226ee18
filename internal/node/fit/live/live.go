// Package live reads a cluster for fit, and changes nothing.
package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"headroom/internal/cluster/kube"
	"headroom/internal/node/fit"
)

// Client speaks to one cluster.
type Client struct{ kube.Conn }

// Connect sends no request.
func Connect(place kube.Place) (*Client, error) {
	conn, err := kube.Connect(place)
	return &Client{conn}, err
}

func (c *Client) explain(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; docs/reference/permissions.md lists the rights that fit needs", err)
	}
	return c.Explain(err)
}

// list reads every object at a path, a page at a time.
func list[T any](ctx context.Context, c *Client, path, fields string, into *[]T) func() error {
	return func() error {
		for next := ""; ; {
			var page struct {
				Metadata metav1.ListMeta
				Items    []T
			}
			request := c.Get().AbsPath(path).Param("limit", "500").Param("continue", next).Param("fieldSelector", fields)
			if err := kube.Fetch(ctx, request, &page); err != nil {
				return err
			}
			if *into, next = append(*into, page.Items...), page.Metadata.Continue; next == "" {
				return nil
			}
		}
	}
}

// Nodes lists them, by name.
func (c *Client) Nodes(ctx context.Context) (nodes []fit.Node, _ error) {
	var listed []corev1.Node
	err := list(ctx, c, "/api/v1/nodes", "", &listed)()
	for _, node := range listed {
		nodes = append(nodes, fit.Node{Node: node})
	}
	return nodes, err
}

// Pods lists those that take up room on a node.
func (c *Client) Pods(ctx context.Context) (pods []corev1.Pod, err error) {
	err = list(ctx, c, "/api/v1/pods", "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed", &pods)()
	return pods, err
}

// Read lists all that bears on a count.
func (c *Client) Read(ctx context.Context) (fit.Cluster, error) {
	var all fit.Cluster
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { all.Nodes, err = c.Nodes(ctx); return err })
	group.Go(func() (err error) { all.Pods, err = c.Pods(ctx); return err })
	group.Go(list(ctx, c, "/api/v1/limitranges", "", &all.LimitRanges))
	group.Go(list(ctx, c, "/api/v1/namespaces", "", &all.Namespaces))
	group.Go(list(ctx, c, "/apis/apps/v1/daemonsets", "", &all.DaemonSets))
	group.Go(list(ctx, c, "/apis/node.k8s.io/v1/runtimeclasses", "", &all.RuntimeClasses))
	if err := group.Wait(); err != nil {
		return fit.Cluster{}, c.explain(err)
	}
	return all, nil
}

// Workload reads one of the namespace's.
func (c *Client) Workload(ctx context.Context, kind, name string) (fit.Workload, error) {
	api := map[string]string{"Pod": "/api/v1", "Job": "/apis/batch/v1", "CronJob": "/apis/batch/v1"}[kind]
	data, err := kube.Body(ctx, c.Get().AbsPath(cmp.Or(api, "/apis/apps/v1")).Namespace(c.Namespace).Resource(strings.ToLower(kind)+"s").Name(name))
	if apierrors.IsNotFound(err) {
		return fit.Workload{}, fmt.Errorf("the namespace %s has no %s %s; check the name, or give -n", c.Namespace, kind, name)
	} else if err != nil {
		return fit.Workload{}, c.explain(err)
	}
	switch kind {
	case "Pod":
		var pod corev1.Pod
		err = json.Unmarshal(data, &pod)
		return fit.CopyOf(pod), err
	case "CronJob":
		var cron batchv1.CronJob
		err = json.Unmarshal(data, &cron)
		return fit.NewWorkload(kind, cron.ObjectMeta, cron.Spec.JobTemplate.Spec.Template, nil), err
	}
	var set appsv1.ReplicaSet // the other kinds keep their template and their selector where it does
	err = json.Unmarshal(data, &set)
	return fit.NewWorkload(kind, set.ObjectMeta, set.Spec.Template, set.Spec.Selector), err
}
