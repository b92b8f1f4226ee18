package test

import (
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"headroom/internal/machine/pool"
	"headroom/test/testenv"
)

// result is a row of results.csv.
type result map[string]string

func (r result) number(column string) float64 {
	n, _ := strconv.ParseFloat(r[column], 64)
	return n
}

func resultsIn(t *testing.T, dir string) []result {
	t.Helper()
	lines, err := csv.NewReader(strings.NewReader(string(read(t, filepath.Join(dir, "results.csv"))))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var rows []result
	for _, line := range lines[1:] {
		row := result{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

// shellStudy has a script for its encoder. Its arguments are the input and the output.
func shellStudy(t *testing.T, script, rest string) string {
	t.Helper()
	return write(t, "study.yaml", fmt.Appendf(nil, "rounds: 1\nwarmups: 0\nencode:\n  command: [sh, -c, %q, sh, '{input}', '{output}']\n  sources: %s\n  frames: 10\n%s",
		script, write(t, "source.yuv", []byte("pictures")), rest))
}

func runStudy(t *testing.T, study string, want int) []result {
	t.Helper()
	onlyOnce(t)
	// A server that root starts must be able to get in.
	dir, err := os.MkdirTemp("", "results")
	if err != nil || os.Chmod(dir, 0o755) != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	if got, log := attempt(t, "experiment", "run", study, "-o", dir); strings.Contains(log, "needs a cgroup") {
		testenv.Missing(t, "the right to make cgroups")
	} else if got != want {
		t.Fatalf("exit status %d:\n%s", got, log)
	}
	return resultsIn(t, dir)
}

func TestExperimentLimitsAreReal(t *testing.T) {
	rows := runStudy(t, shellStudy(t, `x=$(head -c 100000000 /dev/zero | tr '\0' x)`, `sweeps:
- factors: {cpus: 0.1, limit: [quota, none]}
- factors: {cpus: 1, concurrency: fill, limit: pinned}
- factors: {memory: 8Mi}`), 1)
	pinned := map[string]bool{}
	for _, r := range rows {
		switch {
		case r["memory"] != "":
			if r["status"] != "failed" || !strings.Contains(r["note"], "ran out of memory") {
				t.Errorf("100 MB fitted in 8 MiB: %v", r)
			}
		case r["status"] != "ok" || r.number("peak_memory_bytes") < 100e6 || r.number("cpu_seconds") == 0:
			t.Errorf("a job that held 100 MB has %v", r)
		case r["limit"] == "pinned":
			if pinned[r["cpus_used"]] = true; r["cpus_used"] != r["cpus_allowed"] || strings.Contains(r["cpus_used"], " ") {
				t.Errorf("a job pinned to %s ran on %s", r["cpus_allowed"], r["cpus_used"])
			}
		case r["limit"] == "quota" != (r.number("throttled_seconds") > 0):
			t.Errorf("with the limit %s it was throttled for %s s", r["limit"], r["throttled_seconds"])
		case r["limit"] == "quota" && r.number("cpu_seconds") > 0.1*(r.number("seconds")+0.2)+0.05: // the kernel lets the last period overrun
			t.Errorf("it had more than its quota: %v", r)
		}
	}
	if len(pinned) != pool.Allowed().Size() || len(rows) != len(pinned)+3 {
		t.Errorf("%d rows, with pinned jobs on %v", len(rows), pinned)
	}
}

func TestExperimentSourcesOutputsAndPolling(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	rows := runStudy(t, shellStudy(t, `cp "$1" "$2"; echo "${1##*/}:$(cat "$2")" >>`+log, `  jobs: 2
sweeps:
- factors: {output: discarded, poll: 500ms}
- factors: {sources: many}`), 0)
	if got := string(read(t, log)); got != "source.yuv:\nsource.yuv:\nsource-0.yuv:pictures\nsource-0.yuv:pictures\n" {
		t.Errorf("the jobs read and wrote\n%s", got)
	}
	// The second job of the polled worker cannot start before the first tick.
	if waited := rows[0].number("seconds") + rows[1].number("worker_idle_seconds"); rows[0]["worker_idle_seconds"] != "" || waited < 0.25 {
		t.Errorf("the rows are %v", rows[:2])
	}
}

func TestExperimentLeavesNothingWhenStopped(t *testing.T) {
	onlyOnce(t)
	for signal, want := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		dir, marks := filepath.Join(t.TempDir(), "out"), t.TempDir()
		// The second job hangs, once.
		script := fmt.Sprintf("cd %s; mkdir first || test -e pid || { cat /proc/self/cgroup >groups; echo $$ >new; mv new pid; exec sleep 600; }", marks)
		args := []string{"experiment", "run", shellStudy(t, script, "factors: {cpus: 1}"), "-o", dir, "--set", "rounds=3"}
		cmd := exec.Command("headroom", args...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		until := func(what string, path string, there bool) {
			for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
				if _, err := os.Stat(path); err == nil == there {
					return
				} else if time.Since(began) > time.Minute {
					t.Fatalf("%v: gave up waiting for %s", signal, what)
				}
			}
		}
		until("the second job", filepath.Join(marks, "pid"), true)
		if _ = cmd.Process.Signal(signal); status(cmd.Wait()) != want {
			t.Errorf("after %v: %v", signal, cmd.ProcessState)
		}
		until("the job to end", "/proc/"+strings.TrimSpace(string(read(t, filepath.Join(marks, "pid")))), false)
		for line := range strings.Lines(string(read(t, filepath.Join(marks, "groups")))) {
			if parts := strings.SplitN(strings.TrimSpace(line), ":", 3); strings.Contains(line, "headroom-experiment") {
				until("its cgroup to go", filepath.Join("/sys/fs/cgroup", parts[1], parts[2]), false)
			}
		}
		if got, log := attempt(t, args...); got != 0 || !strings.Contains(log, "2 trials to run, after the 1") || len(resultsIn(t, dir)) != 3 {
			t.Errorf("after %v, the second run ended with %d:\n%s", signal, got, log)
		}
	}
}

func TestExperimentLoadsNginxAloneAndBesideAnEncode(t *testing.T) {
	for _, program := range []string{"nginx", "wrk"} {
		if _, err := exec.LookPath(program); err != nil || pool.Allowed().Size() < 2 {
			testenv.Missing(t, "two CPUs, and "+program+" on PATH")
		}
	}
	text := strings.Replace(string(read(t, filepath.Join(testenv.Root(), "examples", "studies", "service.yaml"))), "return 200", "add_header X-Cache HIT; return 200", 1)
	text, _, _ = strings.Cut(text, "\nencode:")
	rows := runStudy(t, write(t, "study.yaml", []byte(text+`
encode: {flags: {preset: ultrafast}, generate: {height: 144, length: 1s}}
rounds: 1
load: {duration: 1s, warmup: 0s}
sweeps:
- factors: {colocation: alone, wrk: 1x4}
- factors: {colocation: plain, rate: 500}`)), 0)
	closed, job, open := rows[0], rows[1], rows[len(rows)-1]
	for _, r := range []result{closed, open} {
		if r["kind"] != "service" || r["errors"] != "0" || r["hit_rate_percent"] != "100" || r.number("gigabytes_per_second") == 0 ||
			!(0 < r.number("p50_ms") && r.number("p50_ms") <= r.number("p90_ms") && r.number("p90_ms") <= r.number("p99_ms")) {
			t.Errorf("the service's row is %v", r)
		}
	}
	if closed["fps"] != "0" || closed.number("cpu_seconds") == 0 || closed["cpus_allowed"] != job["cpus_allowed"] || open.number("fps") == 0 || job["frames"] != "25" {
		t.Errorf("alone %v\nbeside %v\nthe job %v", closed, open, job)
	}
	if len(strings.Fields(job["cpus_allowed"])) == pool.Allowed().Size() {
		t.Error("the load had no CPU to itself")
	}
}
