// Package fleet makes the pods of one measurement, waits for them, and removes them. One label finds them all.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"headroom/internal/cluster/kube"
)

const (
	// Label is the one that charts give their pods, so a release of the fleet's name is part of it.
	Label = "app.kubernetes.io/instance"
	// Container is the one of each pod made here.
	Container = "main"
	// ScheduleGrace allows for pods that are on their way out.
	ScheduleGrace = 20 * time.Second
	// startTimeout allows for pulling an image, and is less than a session waits.
	startTimeout = 9 * time.Minute

	nameLabel, ownName = "app.kubernetes.io/name", "headroom-experiment"
)

// Fleet is the pods of a namespace whose Label is its Name.
type Fleet struct {
	kube.Conn
	Name        string
	Tolerations []corev1.Toleration
	// ScheduleTimeout is how long beyond ScheduleGrace a pod may find no room.
	ScheduleTimeout time.Duration
}

// Pod runs a command on one node, by way of the scheduler, and passes the restricted Pod Security level.
func (f *Fleet) Pod(node, image string, resources corev1.ResourceRequirements, command ...string) *corev1.Pod {
	const nobody = 65532
	command = slices.Clone(command)
	for i, word := range command {
		command[i] = strings.ReplaceAll(word, "$", "$$") // or the kubelet would put a variable's value in the place of $(NAME)
	}
	named := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: f.Name + "-", Labels: map[string]string{Label: f.Name, nameLabel: ownName}},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(1)), Tolerations: f.Tolerations,
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{named}}},
			}}},
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(nobody)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name: Container, Image: image, Command: command, Resources: resources, TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
				SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
			}},
		},
	}
}

// Own reports whether a pod was made here, and not by a chart.
func Own(pod corev1.Pod) bool { return pod.Labels[nameLabel] == ownName }

// Try fails where the API server would refuse a pod.
func (f *Fleet) Try(ctx context.Context, pod *corev1.Pod) error {
	_, err := f.API.Pods(f.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return f.Explain(err)
}

// Start makes pods, and then is Running. Call Remove even if it fails.
func (f *Fleet) Start(ctx context.Context, wanted ...*corev1.Pod) error {
	// A request that was cut short could make its pod after Remove has looked.
	whole, cancel := context.WithTimeout(context.WithoutCancel(ctx), startTimeout)
	defer cancel()
	for _, pod := range wanted {
		made, err := f.API.Pods(f.Namespace).Create(whole, pod, metav1.CreateOptions{})
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return fmt.Errorf("cannot make a pod: %w", f.Explain(err))
		}
		*pod = *made
	}
	return f.Running(ctx, wanted...)
}

// Running waits until some pods all run, and brings them up to date.
func (f *Fleet) Running(ctx context.Context, wanted ...*corev1.Pod) error {
	return f.Await(ctx, func(pods []corev1.Pod) (bool, error) {
		all := true
		for _, own := range wanted {
			at := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.UID == own.UID })
			if at < 0 {
				return false, fmt.Errorf("the pod %s was deleted", own.Name)
			}
			*own = pods[at]
			all = all && own.Status.Phase == corev1.PodRunning && own.Status.PodIP != ""
		}
		return all, nil
	})
}

// Await returns once the fleet is as wanted, or as soon as one of its pods plainly never will be.
func (f *Fleet) Await(ctx context.Context, ready func([]corev1.Pod) (bool, error)) error {
	for began := time.Now(); time.Since(began) < startTimeout; time.Sleep(max(200*time.Millisecond, time.Since(began)/20)) {
		pods, err := f.list(ctx)
		if err != nil {
			return err
		} else if done, err := ready(pods); done || err != nil {
			return err
		}
		for _, pod := range pods {
			if why := pendingReason(pod, time.Since(began) > ScheduleGrace+f.ScheduleTimeout); why != "" {
				return fmt.Errorf("the pod %s %s", pod.Name, why)
			}
		}
	}
	return fmt.Errorf("the pods did not start within %s; see 'kubectl get events -n %s'", startTimeout, f.Namespace)
}

func pendingReason(pod corev1.Pod, overdue bool) string {
	for _, container := range pod.Status.ContainerStatuses {
		if end := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); end != nil {
			return fmt.Sprintf("ended (%s, status %d) %.300s", end.Reason, end.ExitCode, strings.TrimSpace(end.Message))
		} else if w := container.State.Waiting; w != nil && strings.Contains(w.Reason, "Image") {
			return fmt.Sprintf("cannot get its image %s (%s); name one that the nodes can pull, with --image or a study's cluster.image", container.Image, w.Reason)
		} else if w != nil && strings.HasSuffix(w.Reason, "Error") {
			return "cannot start: " + w.Message
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return fmt.Sprintf("was turned away by %s (%s): %s", pod.Spec.NodeName, pod.Status.Reason, pod.Status.Message)
	}
	for _, c := range pod.Status.Conditions {
		if cause, _, _ := strings.Cut(c.Message, ". "); overdue && c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return "cannot be scheduled: " + cause
		}
	}
	return ""
}

func (f *Fleet) list(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := f.API.Pods(f.Namespace).List(ctx, metav1.ListOptions{LabelSelector: Label + "=" + f.Name})
	if err != nil {
		return nil, f.Explain(err)
	}
	return pods.Items, nil
}

// Remove deletes the pods with next to no grace, as none has anything to save. It goes on after an interrupt,
// and returns once they are gone, since until then they hold their CPUs.
func (f *Fleet) Remove(ctx context.Context) error {
	err := wait.PollUntilContextTimeout(context.WithoutCancel(ctx), 200*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		pods, err := f.list(ctx)
		for _, pod := range pods {
			if grace := pod.DeletionGracePeriodSeconds; grace == nil || *grace > 1 {
				if err := f.API.Pods(f.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(1)); err != nil && !apierrors.IsNotFound(err) {
					return false, err
				}
			}
		}
		return len(pods) == 0, err
	})
	if err != nil {
		return fmt.Errorf("cannot clear up (%w); see 'kubectl get pods -n %s -l %s=%s'", err, f.Namespace, Label, f.Name)
	}
	return nil
}
