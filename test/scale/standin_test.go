//go:build scale && linux

package scale

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"headroom/internal/cluster/stage"
	"headroom/internal/cluster/workload"
	"headroom/internal/encode/outcome"
)

// standIn gives each Job its pods, and takes them to their end. No garbage collector runs, so every pod
// stays in the controller's cache, which overstates its memory.
func standIn(t *testing.T, config *rest.Config, api client.Client) {
	jobs, err := cache.New(config, cache.Options{})
	must(t, err)
	informer, err := jobs.GetInformer(t.Context(), &batchv1.Job{})
	must(t, err)
	seen := 0
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(job any) {
		seen++
		address := fmt.Sprintf("127.77.%d.%d", seen/250, seen%250+1)
		go func() {
			if err := runJob(t.Context(), api, job.(*batchv1.Job), address); err != nil && t.Context().Err() == nil {
				t.Error(err)
			}
		}()
	}})
	must(t, err)
	go jobs.Start(t.Context()) //nolint:errcheck // without it the test gives up
}

func runJob(ctx context.Context, api client.Client, job *batchv1.Job, address string) error {
	g := groups[slices.IndexFunc(groups, func(g group) bool { return g.namespace() == job.Namespace })]
	pods := make([]corev1.Pod, *job.Spec.Parallelism)
	setAll := func(phase corev1.PodPhase, state corev1.ContainerState) error {
		for i := range pods {
			pods[i].Status = corev1.PodStatus{Phase: phase, PodIP: address, ContainerStatuses: []corev1.ContainerStatus{{Name: "worker", State: state}}}
			if err := api.Status().Update(ctx, &pods[i]); err != nil {
				return err
			}
		}
		return nil
	}
	for i := range pods {
		template := job.Spec.Template.DeepCopy()
		template.Spec.NodeName = fmt.Sprint("node-", i)
		pods[i] = corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: job.Namespace, GenerateName: job.Name + "-", Labels: template.Labels,
			Annotations:     map[string]string{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(i)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))},
		}}
		if err := api.Create(ctx, &pods[i]); err != nil {
			return err
		}
	}
	if job.Labels[workload.StageLabel] == string(stage.Encode) {
		listener, err := net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(stage.Port)))
		if err != nil {
			return err
		}
		defer listener.Close()
		began, chunks := time.Now(), float64(g.chunks)
		go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { //nolint:errcheck // it ends with the listener
			_ = json.NewEncoder(w).Encode(stage.Progress{Done: math.Floor(chunks*time.Since(began).Seconds()/g.encoding.Seconds()) / chunks, AllowedCPUs: 4})
		}))
		if err := setAll(corev1.PodRunning, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}); err != nil {
			return err
		}
		time.Sleep(g.encoding)
	}
	report := stage.Report{Summary: outcome.Summary{Codec: "h264", Frames: 250 * g.chunks, Chunks: g.chunks}, WorkerMemory: 1 << 30, AllowedCPUs: 4}
	return setAll(corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: report.Text()}})
}
