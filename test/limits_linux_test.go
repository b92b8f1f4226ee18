package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"headroom/test/testenv"
)

// limit is a setting of one controller, as files and values for each version of cgroups.
type limit struct {
	controller string
	v1, v2     map[string]string
}

// within runs an encode in a new control group. On v1 that lies below the test's own group. On v2 it lies
// beside it, because a group that holds processes cannot hand out controllers.
func within(t *testing.T, l limit, args []string) report {
	t.Helper()
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	var parent string
	files := l.v1
	if own := regexp.MustCompile(`(?m)^\d+:(?:\w+,)*` + l.controller + `(?:,\w+)*:(.*)$`).FindSubmatch(memberships); own != nil {
		parent = filepath.Join("/sys/fs/cgroup", l.controller, string(own[1]))
	} else {
		_, own, _ := strings.Cut(strings.TrimSpace(string(memberships)), "0::")
		parent, files = filepath.Join("/sys/fs/cgroup", filepath.Dir(own)), l.v2
	}
	group := filepath.Join(parent, fmt.Sprint("headroom-test-", os.Getpid()))
	if err := os.Mkdir(group, 0o755); err != nil {
		testenv.Missing(t, "the right to make a cgroup: "+err.Error())
	}
	defer os.Remove(group)
	for name, value := range files {
		if err := os.WriteFile(filepath.Join(group, name), []byte(value), 0o644); err != nil {
			testenv.Missing(t, "the "+l.controller+" controller: "+err.Error())
		}
	}
	return parse(t, run(t, "sh", slices.Concat([]string{"-c", `echo $$ >"$0/cgroup.procs" && exec headroom "$@"`, group}, args)...))
}

func TestWorkersFitRealLimits(t *testing.T) {
	onlyOnce(t)
	a, b := twoCPUs(t)
	last := strconv.Itoa(b)
	for name, c := range map[string]struct {
		limit limit
		flags string
		want  func(report) bool
	}{
		"a quota of one CPU": {
			limit{"cpu", map[string]string{"cpu.cfs_quota_us": "100000"}, map[string]string{"cpu.max": "100000"}}, "",
			func(r report) bool { return r.Workers == 1 && r.Threads == 1 },
		},
		"a cpuset of one CPU": {
			limit{"cpuset", map[string]string{"cpuset.cpus": last, "cpuset.mems": "0"}, map[string]string{"cpuset.cpus": last}}, "",
			func(r report) bool { return r.Workers == 1 && r.Slots[0].CPUs == last },
		},
		"memory for one worker": {
			limit{"memory", map[string]string{"memory.limit_in_bytes": "350M"}, map[string]string{"memory.max": "350M"}},
			fmt.Sprintf("--upscale --height 720 --cpus %d,%d", a, b),
			func(r report) bool { return r.Workers == 1 && r.Threads == 2 },
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := within(t, c.limit, encodeArgs(clip(t, "one-keyframe.mp4"), t.TempDir()+"/out.mp4", "--preset veryfast "+c.flags))
			if !c.want(r) || r.Outputs[0].Frames != 200 {
				t.Errorf("got %+v", r)
			}
		})
	}
}
