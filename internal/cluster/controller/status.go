//go:build linux

package controller

import (
	"context"

	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/workload"
)

// api is the API server. It is read from the cache.
type api struct {
	client.Client
	events record.EventRecorder
}

// writeStatus stores a status, and only then tells of the change in events and counts.
func (a api) writeStatus(ctx context.Context, t *v1alpha1.Transcode, before *v1alpha1.TranscodeStatus) error {
	if err := a.Status().Update(ctx, t); err != nil {
		return err
	}
	for _, e := range workload.Events(t, before) {
		a.events.Event(t, e.Type, e.Reason, e.Message)
	}
	s := &t.Status
	if s.Run == before.Run {
		framesEncoded.Add(float64(max(0, s.Video.Frames*int64(s.Percent)/100-before.Video.Frames*int64(before.Percent)/100))) // a source may have shrunk during a pause
	}
	if s.Phase.Finished() && workload.Moved(s, before) {
		finished.WithLabelValues(string(s.Phase), s.Reason).Inc()
	}
	return nil
}
