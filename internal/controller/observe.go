//go:build linux

package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"headroom/api/v1alpha1"
	"headroom/internal/stage"
	"headroom/internal/workload"
)

// poll asks one pod, any one, how far the whole job is. Nothing but the status hangs on the answer.
func (p *pass) poll(ctx context.Context) {
	_, pods := p.find(stage.Encode)
	nodes := workload.Nodes(pods)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !workload.Running(pod) || pod.Status.PodIP == "" })
	if len(pods) == 0 || p.now.Sub(p.memo.polledAt) < tick/2 {
		return
	}
	p.memo.polledAt = p.now
	pod := pods[rand.IntN(len(pods))]
	progress, err := p.ask(ctx, pod.Status.PodIP)
	if err != nil {
		log.FromContext(ctx).V(1).Info("no progress from a worker", "pod", pod.Name, "error", err)
		if os.IsTimeout(err) { // a NetworkPolicy, which must not keep the reconcilers waiting at every tick
			p.memo.polledAt = p.now.Add(15 * tick)
		}
		return
	}
	p.checkPinning(pod.Spec.NodeName, progress.AllowedCPUs)
	s, m := &p.t.Status, p.memo
	if m.firstDone == 0 {
		m.firstAt, m.firstDone = p.now, progress.Done
	}
	if percent := workload.Percent(progress.Done, s.Workers.Pods); percent > s.Percent {
		s.Percent, s.Workers.Nodes = percent, max(s.Workers.Nodes, nodes)
		if progress.Done > m.firstDone {
			s.FramesPerSecond = int32(0.5 + (progress.Done-m.firstDone)*float64(s.Video.Frames)/p.now.Sub(m.firstAt).Seconds())
		}
	}
}

func (r *reconciler) ask(ctx context.Context, address string) (progress stage.Progress, err error) {
	url := "http://" + net.JoinHostPort(address, strconv.Itoa(stage.Port)) + stage.ProgressPath
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return progress, err
	}
	response, err := r.http.Do(request)
	if err != nil {
		return progress, err
	}
	defer response.Body.Close()
	return progress, json.NewDecoder(io.LimitReader(response.Body, stage.MaxReport)).Decode(&progress)
}

// checkPinning takes the number of CPUs that a pod could run on. One node that did not pin settles it.
func (p *pass) checkPinning(node string, allowed int) {
	s := &p.t.Status
	if shape := p.t.Spec.Workers.Shape; shape != "" && shape != v1alpha1.Pinned || allowed == 0 ||
		meta.IsStatusConditionFalse(s.Conditions, v1alpha1.ConditionPinned) {
		return
	}
	if int64(allowed) <= s.Workers.CPU.Value() {
		p.set(v1alpha1.ConditionPinned, metav1.ConditionTrue, v1alpha1.ReasonExclusiveCPUs, "the pods run on CPUs of their own")
		return
	}
	message := fmt.Sprintf("%s has no static CPU manager, so the pods there have a CPU quota in place of cores of their own; "+
		"'headroom node config' prints the kubelet's settings", node)
	p.set(v1alpha1.ConditionPinned, metav1.ConditionFalse, v1alpha1.ReasonNoStaticCPUManager, message)
}

// blockingEvents are the warnings that mean a pod cannot start. A kubelet also warns of things that do no harm.
var blockingEvents = []string{"FailedCreate", "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady"}

// explain keeps the condition Waiting true to what holds a Job's pods up.
func (p *pass) explain(ctx context.Context, job *batchv1.Job, pods []corev1.Pod) error {
	obstacle := workload.Explain(job, pods, p.now)
	if obstacle.Ask != "" {
		if obstacle.Reason == waiting(&p.t.Status).Reason || p.now.Sub(p.memo.askedAt) < tick {
			return nil
		}
		p.memo.askedAt = p.now
		var events corev1.EventList
		err := p.live.List(ctx, &events, client.InNamespace(job.Namespace),
			client.MatchingFields{"involvedObject.uid": string(obstacle.Ask), "type": corev1.EventTypeWarning})
		if err != nil {
			return err
		}
		warnings := slices.DeleteFunc(events.Items, func(e corev1.Event) bool { return !slices.Contains(blockingEvents, e.Reason) })
		if len(warnings) == 0 {
			obstacle = workload.Obstacle{}
		} else {
			obstacle.Message += slices.MaxFunc(warnings, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) }).Message
		}
	}
	p.wait(obstacle)
	return nil
}
