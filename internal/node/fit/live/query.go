package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"headroom/internal/cluster/kube"
	"headroom/internal/node/fit"
	"headroom/internal/node/fit/input"
	"headroom/internal/text/diag"
)

// Request says which pod to count, and on what.
type Request struct {
	Place kube.Place
	// Pod is a workload's KIND/NAME, or empty for the only one in the files. Requests change its main container, or make a plain pod.
	Pod      string
	Requests fit.Amounts
	// WithCluster reads the cluster even where the files have Nodes. Empty leaves only the DaemonSets on them.
	WithCluster, Empty bool
	// NewNodes says that types of node will take the place of the nodes, and Shaped that the pod will be given sizes.
	NewNodes, Shaped bool
}

// Query is a pod, and where it is to run.
type Query struct {
	Cluster  fit.Cluster
	Workload fit.Workload
	// Client is nil where no cluster was read. Running are the workload's pods there.
	Client  *Client
	Running []corev1.Pod
	Notes   []diag.Notice
}

// Gather reads the cluster where the files do not suffice, and finds the pod.
func (r Request) Gather(ctx context.Context, manifests *input.Manifests) (q Query, err error) {
	kind, name, err := fit.ParseName(r.Pod)
	if err != nil {
		return q, err
	}
	namespace := cmp.Or(r.Place.Namespace, corev1.NamespaceDefault)
	if r.WithCluster || len(manifests.Nodes) == 0 && !r.NewNodes {
		if q.Client, err = Connect(r.Place); err != nil {
			return q, fmt.Errorf("%w; or give Nodes in a file", err)
		}
		namespace = q.Client.Namespace
	}
	given := manifests.In(namespace)
	if q.Workload, err = r.choose(ctx, q.Client, given, namespace, kind, name); err != nil {
		return q, err
	}
	q.Workload, q.Notes = q.Workload.Requesting(r.Requests), manifests.Notes
	if q.Client != nil {
		if q.Cluster, err = q.Client.Read(ctx); err != nil {
			return q, err
		}
		q.Running = slices.DeleteFunc(slices.Clone(q.Cluster.Pods), func(p corev1.Pod) bool { return !q.Workload.Owns(&p) || p.Status.Phase != corev1.PodRunning })
		if given.Kubelet == nil && !r.NewNodes && q.Cluster.Under(given).Pins(q.Workload) {
			if note := q.Client.Kubelets(ctx, q.Cluster.Nodes); note != "" {
				q.Notes = append(q.Notes, diag.Notice{Code: diag.Assumed, Message: note})
			}
		}
	}
	if q.Cluster = q.Cluster.Under(given); r.Empty {
		q.Cluster = q.Cluster.Empty()
	}
	if r.NewNodes {
		q.Cluster.Nodes = nil
	}
	return q, nil
}

// choose finds the workload in the files, or else in the cluster.
func (r Request) choose(ctx context.Context, client *Client, given fit.Cluster, namespace, kind, name string) (fit.Workload, error) {
	found := given.Find(kind, name)
	if len(found) > 1 && r.Place.Namespace != "" {
		found = slices.DeleteFunc(found, func(w fit.Workload) bool { return w.Pod.Namespace != namespace })
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return fit.Workload{}, fmt.Errorf("the files hold %d workloads (%s); choose one with --pod, and -n if need be", len(found), some(found))
	case r.Pod == "" && len(r.Requests) > 0:
		return fit.Plain(namespace, r.Requests), nil
	case r.Pod == "" && r.Shaped:
		return fit.Plain(namespace, fit.Amounts{fit.CPU: 1000, fit.Memory: 1 << 30}), nil // each shape replaces both
	case r.Pod == "":
		return fit.Workload{}, errors.New("the files hold no Pod, Deployment, StatefulSet or Job to count; add one, or pass --pod or --requests")
	case client == nil:
		return fit.Workload{}, fmt.Errorf("--pod %s is not in the files, which hold: %s; pass --cluster to look there", r.Pod,
			cmp.Or(some(given.Workloads), "no workload"))
	case kind == "":
		return fit.Workload{}, fmt.Errorf("--pod %s: give its kind too, as in deployment/%[1]s", r.Pod)
	}
	return client.Workload(ctx, kind, name)
}

func some(workloads []fit.Workload) string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.String())
	}
	return fit.SomeOf(names)
}
