//go:build linux

package controller

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/stage"
	"headroom/internal/cluster/workload"
)

// These tests are of what test/e2e cannot bring about at will: a cache that lags, a port that is blocked, a chart that changes.

func transcode(name string, phase v1alpha1.Phase) *v1alpha1.Transcode {
	return &v1alpha1.Transcode{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), ResourceVersion: "1"},
		Spec:       v1alpha1.TranscodeSpec{Source: "pvc://a/a.mp4", Outputs: []v1alpha1.Output{{URL: "pvc://a/b.mp4"}}},
		Status: v1alpha1.TranscodeStatus{
			Phase: phase, Video: v1alpha1.VideoStatus{Frames: 1000},
			Workers: v1alpha1.WorkersStatus{Pods: 5, CPU: ptr.To(resource.MustParse("1")), Memory: ptr.To(resource.MustParse("1Gi"))},
		},
	}
}

func runningPod(of *v1alpha1.Transcode) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{workload.TranscodeLabel: of.Name, workload.UIDLabel: string(of.UID)}},
		Status: corev1.PodStatus{PodIP: "127.0.0.1", ContainerStatuses: []corev1.ContainerStatus{
			{Name: "worker", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		}},
	}
}

func TestPollsBackOffOnlyWhileTheyTimeOut(t *testing.T) {
	var done atomic.Value
	worker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"done": %v}`, done.Load()) }))
	defer worker.Close()
	var p poller
	talk, began := transcode("talk", v1alpha1.Encoding), time.Now()
	for _, step := range []struct {
		at           time.Duration
		fault        error
		done         float64
		asks         bool
		percent, fps int32
	}{
		{0, nil, 0.25, true, 25, 0},
		{pollInterval / 4, nil, 0.3, false, 25, 0},
		{pollInterval, syscall.ECONNREFUSED, 0.3, true, 25, 0}, // a pod that is starting or ending costs no time
		{2 * pollInterval, os.ErrDeadlineExceeded, 0.3, true, 25, 0},
		{3 * pollInterval, nil, 0.3, false, 25, 0},
		{16 * pollInterval, nil, 0.3, false, 25, 0},
		{17 * pollInterval, nil, 0.5, true, 50, 7},
		{18 * pollInterval, nil, 0.75, true, 75, 14},
	} {
		var asked atomic.Bool
		done.Store(step.done)
		workers := workerClient()
		workers.Timeout = 0
		workers.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) {
			if asked.Store(true); step.fault != nil {
				return nil, step.fault
			}
			return net.Dial("tcp", worker.Listener.Addr().String())
		}
		p.poll(t.Context(), workers, talk, []corev1.Pod{*runningPod(talk)}, began.Add(step.at))
		if s := talk.Status; asked.Load() != step.asks || s.Percent != step.percent || s.FramesPerSecond != step.fps {
			t.Errorf("asked: %t, %d%% at %d fps; want %+v", asked.Load(), s.Percent, s.FramesPerSecond, step)
		}
	}
}

// lagging is an API server whose cache shows none of what is written to it.
type lagging struct {
	client.Client
	cached  []v1alpha1.Transcode
	written []client.Object
}

func (l *lagging) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if transcodes, ok := list.(*v1alpha1.TranscodeList); ok {
		transcodes.Items = slices.Clone(l.cached)
	}
	return nil
}

func (l *lagging) Create(_ context.Context, o client.Object, _ ...client.CreateOption) error {
	l.written = append(l.written, o)
	return nil
}

func (l *lagging) Patch(ctx context.Context, o client.Object, _ client.Patch, _ ...client.PatchOption) error {
	return l.Create(ctx, o)
}

func (l *lagging) Status() client.SubResourceWriter { return laggingStatus{of: l} }

type laggingStatus struct {
	client.SubResourceWriter
	of *lagging
}

func (s laggingStatus) Update(ctx context.Context, o client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.of.Create(ctx, o)
}

func TestTheQueueRemembersOnlyWhatTheCacheHasYetToShow(t *testing.T) {
	server := &lagging{cached: []v1alpha1.Transcode{*transcode("a", v1alpha1.Queued), *transcode("b", v1alpha1.Queued)}}
	q := &queue{api: api{server, &record.FakeRecorder{}}, Options: Options{Caps: workload.Caps{Total: 1, PerNamespace: 1}}}
	for range 3 {
		if _, err := q.Reconcile(t.Context(), reconcile.Request{}); err != nil || len(server.written) != 1 {
			t.Fatalf("%d were admitted under a cap of 1: %v", len(server.written), err)
		}
	}
	server.cached = nil
	if _, err := q.Reconcile(t.Context(), reconcile.Request{}); err != nil || len(q.admitted) > 0 {
		t.Errorf("with every Transcode deleted, it still holds %v: %v", q.admitted, err)
	}
}

func TestARunKeepsItsImageThroughAnUpgrade(t *testing.T) {
	server, talk := new(lagging), transcode("talk", v1alpha1.Planning)
	create := func(name stage.Name, chartImage string, earlier ...batchv1.Job) batchv1.Job {
		r := &reconciler{api: api{Client: server}, Options: Options{Workers: workload.Settings{Image: chartImage}}}
		if err := (&pass{reconciler: r, memo: new(memo), t: talk, jobs: earlier}).create(t.Context(), name); err != nil {
			t.Fatal(err)
		}
		return *server.written[len(server.written)-1].(*batchv1.Job)
	}
	plan := create(stage.Plan, "headroom:1")
	if _, err := stripUnread(&plan); err != nil {
		t.Fatal(err)
	}
	image := func(job batchv1.Job) string { return job.Spec.Template.Spec.Containers[0].Image }
	if join := image(create(stage.Join, "headroom:2", plan)); join != "headroom:1" {
		t.Errorf("headroom:1 has planned, and %s joins", join)
	}
	talk.Spec.Attempt++
	if again := image(create(stage.Plan, "headroom:2", plan)); again != "headroom:2" {
		t.Errorf("another attempt starts with %s", again)
	}
}

func TestACancellationCleansUpAfterAPodThatNoPassHasSeen(t *testing.T) {
	for _, ran := range []bool{false, true} {
		server, talk := new(lagging), transcode("talk", v1alpha1.Planning)
		talk.Finalizers, talk.DeletionTimestamp = []string{finalizer}, ptr.To(metav1.Now())
		r := &reconciler{api: api{server, &record.FakeRecorder{}}}
		if ran {
			r.transcodeOf(runningPod(talk))
		}
		if err := (&pass{reconciler: r, memo: r.memo(client.ObjectKeyFromObject(talk)), t: talk, now: time.Now()}).run(t.Context()); err != nil {
			t.Fatal(err)
		}
		if _, cleans := server.written[0].(*batchv1.Job); cleans != ran {
			t.Errorf("a pod has run: %t, and the controller writes a %T", ran, server.written[0])
		}
	}
}
