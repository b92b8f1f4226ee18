//go:build linux

package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/stage"
	"headroom/internal/cluster/workload"
)

// pollInterval is how often a stage that is underway is looked at, for its progress and its obstacles.
const pollInterval = 2 * time.Second

// advance runs the stage of the Transcode's phase, and moves on once that has ended.
func (p *pass) advance(ctx context.Context) error {
	name := workload.Stages[p.t.Status.Phase]
	outcome, report, err := p.ensureJob(ctx, name)
	if err != nil {
		return p.failIfInvalid(err)
	}
	switch job, pods := p.find(name); {
	case outcome != workload.Underway:
		workload.Conclude(p.t, outcome, report, pods, p.now)
		if outcome == workload.Done {
			stageSeconds.WithLabelValues(string(name)).Observe(p.now.Sub(job.CreationTimestamp.Time).Seconds())
		}
	case name == stage.Encode:
		p.memo.progress.poll(ctx, p.http, p.t, pods, p.now)
	}
	return nil
}

// ensureJob sees to it that a stage has its Job, and says what that has come to.
func (p *pass) ensureJob(ctx context.Context, name stage.Name) (workload.Outcome, stage.Report, error) {
	p.requeueAfter = pollInterval
	job, pods := p.find(name)
	if job == nil {
		return workload.Underway, stage.Report{}, p.create(ctx, name)
	}
	outcome, report := workload.Judge(job, pods, ptr.Deref(p.t.Spec.Retries, workload.DefaultRetries))
	if outcome == workload.Underway && (workload.Abandoned(pods, p.now) || p.blocksNamespaceDeletion(ctx, pods)) {
		outcome = workload.Lost
	}
	switch outcome {
	case workload.Lost:
		return workload.Underway, report, p.deleteJobs(ctx, func(other batchv1.Job) bool { return other.UID == job.UID })
	case workload.Underway:
		return outcome, report, p.explain(ctx, job, pods)
	}
	workload.Wait(p.t, workload.Obstacle{})
	return outcome, report, nil
}

// blocksNamespaceDeletion reports whether a Job holds up the deletion of its namespace. That waits for the pods to go
// before it deletes Jobs, and a Job keeps an index's last pod until it has made the next, which it no longer may.
func (p *pass) blocksNamespaceDeletion(ctx context.Context, pods []corev1.Pod) bool {
	if slices.ContainsFunc(pods, workload.Running) || !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }) {
		return false
	}
	var namespace corev1.Namespace
	return p.live.Get(ctx, client.ObjectKey{Name: p.t.Namespace}, &namespace) == nil && namespace.DeletionTimestamp != nil
}

func (p *pass) find(name stage.Name) (*batchv1.Job, []corev1.Pod) {
	jobName := workload.JobName(p.t, name)
	at := slices.IndexFunc(p.jobs, func(job batchv1.Job) bool { return job.Name == jobName })
	if at < 0 {
		return nil, nil
	}
	job := p.jobs[at]
	return &job, slices.DeleteFunc(slices.Clone(p.pods), func(pod corev1.Pod) bool { return !metav1.IsControlledBy(&pod, &job) })
}

func (p *pass) create(ctx context.Context, name stage.Name) (err error) {
	if p.memo.created == workload.JobName(p.t, name) && p.now.Sub(p.memo.createdAt) < time.Second {
		return nil
	}
	var encoder *v1alpha1.EncoderSpec
	if name != stage.Clean {
		if encoder, err = p.encoder(ctx); err != nil {
			return err
		}
	}
	plan, _ := p.find(stage.Plan)
	job, err := workload.Job(p.t, name, encoder, p.Workers.After(plan))
	if err != nil {
		return invalidSpec{err}
	}
	p.memo.created, p.memo.createdAt = job.Name, p.now
	switch err := p.Create(ctx, job); {
	case apierrors.IsAlreadyExists(err):
		return nil
	case apierrors.IsInvalid(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return invalidSpec{err}
	case apierrors.IsForbidden(err), apierrors.IsBadRequest(err):
		// A quota or a policy may give way.
		workload.Wait(p.t, workload.Obstacle{Reason: v1alpha1.ReasonNotCreated, Message: fmt.Sprintf("cannot create the Job %s: %v", job.Name, err)})
		p.requeueAfter = 5 * pollInterval
		return nil
	default:
		return err
	}
}

// blockingEvents are the warnings that mean a pod cannot start. A kubelet also warns of things that do no harm.
var blockingEvents = []string{"FailedCreate", "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady"}

// explain keeps the condition Waiting true to what holds a Job's pods up.
func (p *pass) explain(ctx context.Context, job *batchv1.Job, pods []corev1.Pod) error {
	obstacle := workload.Explain(job, pods, p.now)
	if obstacle.Ask != "" {
		if obstacle.Reason == workload.Waiting(&p.t.Status).Reason || p.now.Sub(p.memo.eventsReadAt) < pollInterval {
			return nil
		}
		p.memo.eventsReadAt = p.now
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
	workload.Wait(p.t, obstacle)
	return nil
}
