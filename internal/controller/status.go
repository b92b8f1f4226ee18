//go:build linux

package controller

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"headroom/api/v1alpha1"
	"headroom/internal/workload"
)

const maxNotes = 32

func (p *pass) set(kind string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&p.t.Status.Conditions, metav1.Condition{
		Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: p.t.Generation,
	})
}

func (p *pass) finish(phase v1alpha1.Phase, reason, message string) {
	p.wait(workload.Obstacle{})
	s, kind := &p.t.Status, v1alpha1.ConditionComplete
	if phase == v1alpha1.Failed {
		kind = v1alpha1.ConditionFailed
	}
	s.Phase, s.Reason, s.Message, s.CompletionTime = phase, reason, message, &metav1.Time{Time: p.now}
	p.set(kind, metav1.ConditionTrue, reason, message)
}

// reworded are the reasons whose message changes by itself, without end. The first one stays.
var reworded = []string{v1alpha1.ReasonUnschedulable, v1alpha1.ReasonImageNotPulled}

// wait records an obstacle, or that there is none.
func (p *pass) wait(obstacle workload.Obstacle) {
	s := &p.t.Status
	switch known := waiting(s); {
	case obstacle == known, obstacle.Reason == known.Reason && slices.Contains(reworded, known.Reason):
		return
	case obstacle.Reason == "":
		p.set(v1alpha1.ConditionWaiting, metav1.ConditionFalse, "NoObstacle", "")
	default:
		p.set(v1alpha1.ConditionWaiting, metav1.ConditionTrue, obstacle.Reason, obstacle.Message)
	}
	if !s.Phase.Finished() {
		s.Reason, s.Message = obstacle.Reason, obstacle.Message
	}
}

func waiting(s *v1alpha1.TranscodeStatus) workload.Obstacle {
	if c := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionWaiting); c != nil && c.Status == metav1.ConditionTrue {
		return workload.Obstacle{Reason: c.Reason, Message: c.Message}
	}
	return workload.Obstacle{}
}

func (p *pass) note(notes ...string) {
	s := &p.t.Status
	for _, note := range notes {
		if len(s.Notes) < maxNotes && !slices.Contains(s.Notes, note) {
			s.Notes = append(s.Notes, note)
		}
	}
}

// announce turns a change of status, once it is stored, into events and counts.
func (r *reconciler) announce(t *v1alpha1.Transcode, before *v1alpha1.TranscodeStatus) {
	s := &t.Status
	if obstacle := waiting(s); obstacle.Reason != "" && obstacle != waiting(before) {
		r.events.Event(t, corev1.EventTypeWarning, obstacle.Reason, obstacle.Message)
	}
	if c := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionPinned); c != nil && c.Status == metav1.ConditionFalse &&
		!meta.IsStatusConditionFalse(before.Conditions, c.Type) {
		r.events.Event(t, corev1.EventTypeWarning, c.Reason, c.Message)
	}
	if s.Run == before.Run {
		framesEncoded.Add(float64(s.Video.Frames*int64(s.Percent)/100 - before.Video.Frames*int64(before.Percent)/100))
	}
	if s.Phase == before.Phase && s.Run == before.Run || s.Phase == v1alpha1.Queued {
		return
	}
	kind, message := corev1.EventTypeNormal, s.Message
	switch s.Phase {
	case v1alpha1.Planning:
		message = "reading " + string(t.Spec.Source)
	case v1alpha1.Encoding:
		message = fmt.Sprintf("frames: %d, chunks: %d, pods: %d, each with cpu %s and memory %s",
			s.Video.Frames, s.Video.Chunks, s.Workers.Pods, s.Workers.CPU, s.Workers.Memory)
	case v1alpha1.Joining:
		message = "every chunk is stored"
	case v1alpha1.Failed:
		kind = corev1.EventTypeWarning
	}
	r.events.Event(t, kind, string(s.Phase), message)
	if s.Phase.Finished() {
		finished.WithLabelValues(string(s.Phase), s.Reason).Inc()
	}
}
