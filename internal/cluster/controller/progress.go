//go:build linux

package controller

import (
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/stage"
	"headroom/internal/cluster/workload"
)

// pollBackoff follows a question that timed out. A NetworkPolicy must not keep the reconcilers waiting at every tick.
const pollBackoff = 15 * pollInterval

// workerClient asks workers directly, never through a proxy, and they cannot send it elsewhere.
func workerClient() *http.Client {
	return &http.Client{
		Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// poller follows the progress of one run.
type poller struct {
	nextAt time.Time
	// first is the earliest progress, which speed is measured from.
	firstAt   time.Time
	firstDone float64
}

// poll asks one of the pods that encode, any one, how far the whole job is. Nothing but the status hangs on the answer.
func (p *poller) poll(ctx context.Context, workers *http.Client, t *v1alpha1.Transcode, pods []corev1.Pod, now time.Time) {
	running := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !workload.Running(pod) || pod.Status.PodIP == "" })
	if len(running) == 0 || now.Before(p.nextAt) {
		return
	}
	p.nextAt = now.Add(pollInterval / 2)
	pod := running[rand.IntN(len(running))]
	progress, err := getProgress(ctx, workers, pod.Status.PodIP)
	if err != nil {
		log.FromContext(ctx).V(1).Info("no progress from a worker", "pod", pod.Name, "error", err)
		if os.IsTimeout(err) {
			p.nextAt = now.Add(pollBackoff)
		}
		return
	}
	workload.CheckPinning(t, pod.Spec.NodeName, progress.AllowedCPUs)
	if p.firstDone == 0 {
		p.firstAt, p.firstDone = now, progress.Done
	}
	s := &t.Status
	if percent := workload.Percent(progress.Done, s.Workers.Pods); percent > s.Percent {
		s.Percent, s.Workers.Nodes = percent, max(s.Workers.Nodes, workload.Nodes(pods))
		if progress.Done > p.firstDone {
			s.FramesPerSecond = int32(0.5 + (progress.Done-p.firstDone)*float64(s.Video.Frames)/now.Sub(p.firstAt).Seconds())
		}
	}
}

func getProgress(ctx context.Context, workers *http.Client, address string) (progress stage.Progress, err error) {
	url := "http://" + net.JoinHostPort(address, strconv.Itoa(stage.Port)) + stage.ProgressPath
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return progress, err
	}
	response, err := workers.Do(request)
	if err != nil {
		return progress, err
	}
	defer response.Body.Close()
	return progress, json.NewDecoder(io.LimitReader(response.Body, stage.MaxReport)).Decode(&progress)
}
