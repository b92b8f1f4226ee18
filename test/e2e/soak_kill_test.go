//go:build e2e && soak && linux

package e2e

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"headroom/internal/cluster/stage"
	"headroom/internal/cluster/workload"
)

// The ways to end a pod.
const (
	sigkill     = "SIGKILL"
	deletion    = "deletion"
	forceDelete = "forced deletion"
)

// kill reports whether the pod was still there.
func (s *soak) kill(pod corev1.Pod, way string) bool {
	switch way {
	case sigkill:
		return len(s.signal(pod, syscall.SIGKILL)) > 0
	case forceDelete:
		return s.api.Delete(s.Context(), &pod, client.GracePeriodSeconds(0)) == nil
	}
	return s.api.Delete(s.Context(), &pod) == nil
}

// killWorkers hits no Transcode more than twice, which its retries allow for. Each hit doubles its Job's delay.
func (s *soak) killWorkers(ctx context.Context) {
	random, hits := dice(2), map[string]int{}
	stages, ways := []stage.Name{stage.Plan, stage.Encode, stage.Encode, stage.Join, stage.Join, stage.Clean}, []string{sigkill, sigkill, deletion, forceDelete}
	for pause(ctx, around(random, 6*time.Second)) {
		name, way, delay := stages[random.IntN(len(stages))], ways[random.IntN(len(ways))], time.Duration(random.Int64N(int64(400*time.Millisecond)))
		if name == stage.Encode {
			delay *= 4
		}
		// These workers may have ended by the time that the API server says they run, so /proc is asked.
		for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline) && pause(ctx, 100*time.Millisecond); {
			if cgroupsOfWorkers(name) == "" {
				continue
			}
			var pods corev1.PodList
			s.list(&pods, s.name, client.MatchingLabels{workload.StageLabel: string(name)})
			pause(ctx, delay)
			delay /= 2 // should that have been too long
			alive := cgroupsOfWorkers(name)
			at := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool {
				return strings.Contains(alive, string(pod.UID)) && hits[pod.Labels[workload.TranscodeLabel]] < 2
			})
			if at >= 0 && s.kill(pods.Items[at], way) {
				hits[pods.Items[at].Labels[workload.TranscodeLabel]]++
				s.count("workers killed", 1)
				s.say("%s of %s", way, pods.Items[at].Name)
				break
			}
		}
	}
}

func cgroupsOfWorkers(name stage.Name) (text string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if args, _ := os.ReadFile(dir + "/cmdline"); string(args) == "headroom\x00worker\x00"+string(name)+"\x00" {
			groups, _ := os.ReadFile(dir + "/cgroup")
			text += string(groups)
		}
	}
	return text
}

// killDaemons takes each in turn, in a new order each round. A pod is killed outright only once, and then
// deleted, since the kubelet would otherwise keep it down for longer and longer.
func (s *soak) killDaemons(ctx context.Context) {
	for random := dice(3); ctx.Err() == nil; {
		for _, i := range random.Perm(len(daemonNames)) {
			way := []string{sigkill, sigkill, deletion}[random.IntN(3)]
			if !pause(ctx, around(random, max(8*time.Second, *soakLength/45))) {
				return
			}
			pod, running := s.daemons()[daemonNames[i]]
			if !running {
				continue
			}
			if s.keepLog(pod); pod.Status.ContainerStatuses[0].RestartCount > 0 {
				way = deletion
			}
			if s.kill(pod, way) {
				s.count(strings.Fields(daemonNames[i])[0]+"s killed", 1)
				s.say("%s of the %s", way, daemonNames[i])
			}
		}
	}
}
