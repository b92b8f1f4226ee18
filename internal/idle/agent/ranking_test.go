//go:build linux

package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"headroom/internal/machine/cgroup"
)

func TestPodsAreRankedByTheirRecentUse(t *testing.T) {
	pods := cgroup.Kubepods{Group: cgroup.Group{Mount: t.TempDir(), Path: "kubepods", V2: true}}
	pod := func(i int) cgroup.Pod {
		return cgroup.Pod{UID: fmt.Sprintf("0a1b2c3d-0000-4000-8000-%012d", i), QoS: cgroup.Burstable}
	}
	var r ranking
	defer r.close()
	// after sets each pod's total, in milliseconds, and ranks the second that has passed.
	after := func(totals []int, want ...cgroup.Pod) {
		t.Helper()
		for i, total := range totals {
			path, _ := pods.Of(pod(i)).UsageFile()
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, fmt.Appendf(nil, "usage_usec %d\n", 1000*total), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got := r.busiest(pods, time.Second); !slices.Equal(got, want) {
			t.Errorf("at %v: ranked %v, want %v", totals, got, want)
		}
	}
	after([]int{9000, 100, 0})
	after([]int{9100, 600, 10}, pod(1), pod(0))
	r.invalidate()
	after([]int{9100, 700, 20, 5000}, pod(1))
	after([]int{9100, 800, 30, 5900}, pod(3), pod(1))
}
