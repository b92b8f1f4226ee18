package workload

import (
	"fmt"
	"maps"
	"math"
	"path"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/stage"
)

// JobName is the name of a stage's Job. With a pod's index after it, it is still a host name.
func JobName(t *v1alpha1.Transcode, name stage.Name) string {
	return fmt.Sprintf("%.40s-%s-%s", strings.ReplaceAll(t.Name, ".", "-"), name, Run(t))
}

// Job is a stage's Job, sized by the Transcode's status. The encoder is the one that the recipe names, if any.
func Job(t *v1alpha1.Transcode, name stage.Name, encoder *v1alpha1.EncoderSpec, s Settings) (*batchv1.Job, error) {
	order, err := newOrder(t, name, encoder, s)
	if err != nil {
		return nil, err
	}
	labels := map[string]string{
		ManagedByLabel: ManagedBy, TranscodeLabel: t.Name, UIDLabel: string(t.UID), RunLabel: Run(t), StageLabel: string(name),
	}
	pods := int32(1)
	if name == stage.Encode {
		pods = t.Status.Workers.Pods
	}
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name: JobName(t, name), Namespace: t.Namespace, Labels: maps.Clone(labels), Annotations: map[string]string{imageAnnotation: s.Image},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: "Transcode", Name: t.Name, UID: t.UID, Controller: ptr.To(true),
			}},
		},
		Spec: batchv1.JobSpec{
			CompletionMode: ptr.To(batchv1.IndexedCompletion), Completions: &pods, Parallelism: &pods,
			// A pod ends only when every chunk is stored, so one success is the Job's.
			SuccessPolicy: &batchv1.SuccessPolicy{Rules: []batchv1.SuccessPolicyRule{{SucceededCount: ptr.To[int32](1)}}},
			// No failure policy can match a pod that a kubelet turned away: it has no exit status and no
			// condition. So the Job replaces pods without end, and Judge says when to give up.
			BackoffLimitPerIndex: ptr.To[int32](math.MaxInt32),
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{
				{Action: batchv1.PodFailurePolicyActionIgnore, OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{
					{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue},
				}},
				onExit(stage.ExitStopped, batchv1.PodFailurePolicyActionIgnore),
				onExit(stage.ExitPermanent, batchv1.PodFailurePolicyActionFailJob),
			}},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec(t, name, order, s)},
		},
	}
	if encoder != nil {
		addEncoder(&job.Spec.Template.Spec, encoder)
	}
	if queue := t.Spec.Workers.QueueName; queue != "" && name != stage.Clean { // a deletion does not wait in line
		job.Labels[queueLabel] = string(queue)
	}
	return job, nil
}

func onExit(status int32, action batchv1.PodFailurePolicyAction) batchv1.PodFailurePolicyRule {
	return batchv1.PodFailurePolicyRule{Action: action, OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
		Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{status},
	}}
}

func newOrder(t *v1alpha1.Transcode, name stage.Name, encoder *v1alpha1.EncoderSpec, s Settings) (order stage.Order, err error) {
	spec, size := t.Spec, t.Status.Workers
	if name == stage.Clean {
		order.Output, order.WorkDir = spec.Outputs[0].URL, WorkDir(t)
		if t.DeletionTimestamp != nil {
			order.Discard = t.Staged()
		}
		return order, nil
	}
	order = stage.Order{
		Source: spec.Source, Output: spec.Outputs[0].URL, WorkDir: WorkDir(t),
		Overwrite: spec.Overwrite, Verify: spec.Verify == v1alpha1.FullCheck, KeepDamaged: spec.KeepDamaged, Force: spec.Force,
		Pods: int(size.Pods), CPUs: cpus(spec.Workers.Shape, *size.CPU), Threads: int(spec.Workers.Threads),
		Sessions: int(spec.Workers.Sessions), UsualThreads: s.Threads, UsualChunk: s.Chunk.Duration,
	}
	if spec.Workers.Shape == v1alpha1.BestEffort {
		order.BestEffort = &stage.BestEffort{Memory: batchMemory(name, size), DownloadRate: s.BestEffort.DownloadRate.Value()}
	}
	if encoder != nil {
		order.Encoder = encoder.Plain()
	}
	order.Recipe, err = Check(spec.Recipe, path.Ext(string(order.Output)), order.Encoder)
	return order, err
}
