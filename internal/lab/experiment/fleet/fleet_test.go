package fleet

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAPodThatWillNeverRunSaysWhy(t *testing.T) {
	in := func(state corev1.ContainerState) corev1.PodStatus {
		return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Image: "a:1", State: state}}}
	}
	waiting := func(reason string) corev1.PodStatus {
		return in(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}})
	}
	crowded := corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "no cpu. More."}}}
	for want, status := range map[string]corev1.PodStatus{
		"cannot get its image a:1":    waiting("ErrImagePull"),
		"cannot start":                waiting("CreateContainerConfigError"),
		"ended (OOMKilled":            in(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled"}}),
		"was turned away":             {Phase: corev1.PodFailed, Reason: "SMTAlignmentError"},
		"cannot be scheduled: no cpu": crowded,
	} {
		if got := pendingReason(corev1.Pod{Status: status}, true); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := pendingReason(corev1.Pod{Status: waiting("ContainerCreating")}, true) + pendingReason(corev1.Pod{Status: crowded}, false); got != "" {
		t.Errorf("a pod that may yet run %s", got)
	}
}

func TestACommandStaysAsTyped(t *testing.T) {
	typed := []string{"echo", "$(HOME)"}
	got := new(Fleet).Pod("node", "image", corev1.ResourceRequirements{}, typed...).Spec.Containers[0].Command
	if !slices.Equal(got, []string{"echo", "$$(HOME)"}) || typed[1] != "$(HOME)" {
		t.Errorf("%q became %q", typed, got)
	}
}
