package overhead

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestAccount(t *testing.T) {
	const s = time.Second
	began := time.Unix(100, 0)
	before := snapshot{at: began, idle: 100, ticks: 200, processes: map[int]process{
		10: {name: "kubelet", own: 50 * s},
		20: {name: "containerd-shim", own: 5 * s},
		21: {name: "sleep", parent: 20},
		22: {name: "parent", parent: 20, reaped: 10 * s},
		23: {name: "sh", parent: 22},
		24: {name: "ffmpeg", parent: 23, own: 7 * s},
		30: {name: "cron", started: 1, own: 9 * s},
	}}
	// The first job ended after 2 s more, and the second has had 3 s. The PID of cron went to a new process.
	after := snapshot{at: began.Add(10 * s), idle: 110, ticks: 220, cpus: 2, podNames: map[string]string{"u": "jobs/a"}, processes: map[int]process{
		10: {name: "kubelet", own: 50*s + 200*time.Millisecond, private: -1},
		20: {name: "containerd-shim", own: 5*s + 100*time.Millisecond, private: 3e6},
		21: {name: "sleep", parent: 20, pod: "u", sandbox: true, private: 1e5},
		22: {name: "parent", parent: 20, pod: "u", reaped: 19 * s},
		25: {name: "ffmpeg", parent: 22, pod: "u", own: 3 * s, private: 5e7},
		30: {name: "backup", started: 2, own: s},
	}}
	a := account(before, after)
	if got, want := fmt.Sprint(a.Pods), "[{u jobs/a 10 3100000 500}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := fmt.Sprint(a.IdlePercent, a.CPU(Daemon), a.CPU(Workload), a.CPU(Other), a.Unread, " ", a.Processes[0].Name), "50 20 500 100 1 ffmpeg"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJobsAtTheEdgesCountInPart(t *testing.T) {
	times := marks("0\nnoise\n4000000\n8000000\n12000000\n13")
	for _, c := range []struct {
		from, to int64
		want     float64
	}{{0, 12, 3}, {1, 10, 2.25}, {5, 6, 0.25}, {12, 20, 0}} {
		if got := done(times, time.Unix(c.from, 0), time.Unix(c.to, 0)); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("from %d to %d: got %g, want %g", c.from, c.to, got, c.want)
		}
	}
}

func TestBareWorkers(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	// By their logs, both workers end a job every 100 ms, however late they are in saying so.
	workerGroup := &Bare{Command: []string{"sh", "-c", "at=$(date +%s%6N); while echo $at; do at=$((at + 100000)); sleep 0.1; done"}}
	if s, err := Measure(t.Context(), workerGroup, 2, 300*time.Millisecond); err != nil || math.Abs(s.Jobs-2*300) > 1 || len(s.Processes) == 0 {
		t.Errorf("got %g jobs, %v", s.Jobs, err)
	}
	workerGroup.Command = []string{"sh", "-c", "echo no such job >&2; exit 1"}
	if _, err := Measure(t.Context(), workerGroup, 2, time.Hour); err == nil || !strings.Contains(err.Error(), "no such job") {
		t.Errorf("got %v", err)
	}
}
