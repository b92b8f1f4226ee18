package overhead

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/rand"

	"headroom/internal/cluster/kube"
	"headroom/internal/lab/experiment/fleet"
)

// InPods is workers that each have a pod, all on one node.
type InPods struct {
	Node, Image string
	Command     []string
	// Lifetime ends the pods, should this process be killed before it does.
	Lifetime time.Duration

	fleet fleet.Fleet
	pods  []*corev1.Pod
}

// Connect fails where the cluster has no such node, or would refuse the pods.
func (p *InPods) Connect(ctx context.Context, place kube.Place) error {
	conn, err := kube.Connect(place)
	if err != nil {
		return err
	}
	p.fleet = fleet.Fleet{Conn: conn, Name: "headroom-overhead-" + rand.String(5), Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}}}
	if err := kube.Fetch(ctx, conn.Get().Resource("nodes").Name(p.Node), nil); apierrors.IsNotFound(err) {
		return fmt.Errorf("the cluster has no node %s; run this on one of its nodes, and give that one's name with --node", p.Node)
	} else if err != nil {
		return conn.Explain(err)
	}
	return p.fleet.Try(ctx, p.pod())
}

func (p *InPods) pod() *corev1.Pod {
	pod := p.fleet.Pod(p.Node, p.Image, corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}}, p.Command...)
	pod.Spec.NodeName, pod.Spec.ActiveDeadlineSeconds = p.Node, new(int64(p.Lifetime.Seconds()))
	pod.Spec.Containers[0].ImagePullPolicy = corev1.PullIfNotPresent
	return pod
}

// Start is as in WorkerGroup.
func (p *InPods) Start(ctx context.Context, count int) (uids []string, err error) {
	p.pods = make([]*corev1.Pod, count)
	for i := range p.pods {
		p.pods[i] = p.pod()
	}
	err = p.fleet.Start(ctx, p.pods...)
	for _, pod := range p.pods {
		uids = append(uids, string(pod.UID))
	}
	return uids, err
}

// Logs is as in WorkerGroup.
func (p *InPods) Logs(ctx context.Context) (logs []string, _ error) {
	for _, pod := range p.pods {
		log, err := kube.Body(ctx, p.fleet.Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("log"))
		if err != nil {
			return nil, p.fleet.Explain(err)
		}
		logs = append(logs, string(log))
	}
	return logs, p.fleet.Running(ctx, p.pods...)
}

// Stop is as in WorkerGroup.
func (p *InPods) Stop(ctx context.Context) error { return p.fleet.Remove(ctx) }
