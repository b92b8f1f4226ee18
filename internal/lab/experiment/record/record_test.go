package record

import (
	"encoding/csv"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func during(from, to float64) Usage {
	at := func(seconds float64) time.Time { return time.Unix(1000, int64(seconds*1e9)) }
	return Usage{Start: at(from), End: at(to), CPU: new(to - from)}
}

func TestMeasures(t *testing.T) {
	// Two workers do two 3 s jobs each, and are noticed a second late.
	first, second := Job{Usage: during(0, 3), Frames: 210}, Job{Usage: during(4, 7), Frames: 210, Waited: new(1.0)}
	trial := Trial{Outcome: Outcome{CPUs: 4, Jobs: []Job{first, first, second, second}, Timeline: Timeline{{3, 100}, {4, 0}, {7, 100}}}}
	for name, want := range map[string]float64{"fps": 120, "jobFPS": 70, "coreFPS": 30, "jobs": 120.0 / 7, "workerIdle": 25, "idleCPU": 100.0 / 7} {
		if m, _ := MeasureNamed(name); !(math.Abs(m.Of(trial)-want) < 1e-9) {
			t.Errorf("%s is %v, want %v", name, m.Of(trial), want)
		}
	}
	if trial.CPUs = 0.5; math.Abs(CoreFPS.Of(trial)-70) > 1e-9 {
		t.Errorf("jobs that took more than they asked for have %v fps a CPU", CoreFPS.Of(trial))
	}
	if got := FPSDuring(trial.Jobs, during(2, 5)); math.Abs(got-280.0/3) > 1e-9 {
		t.Errorf("from 2 s to 5 s, %v fps", got)
	}
	if trial.Jobs[1].Error = "it broke"; !math.IsNaN(FPS.Of(trial)) {
		t.Error("a trial with a failed job has a speed")
	}
}

func TestOneStallDoesNotRuleALatencysMean(t *testing.T) {
	sample := map[int]float64{1: 1, 2: 1, 3: 64}
	if latency, speed := P99.Mean(sample), FPS.Mean(sample); math.Abs(latency.Estimate-4) > 1e-9 || latency.Low <= 0 || speed.Estimate != 22 {
		t.Errorf("as latencies %+v, and as speeds %+v", latency, speed)
	}
}

func TestBlendKeepsTheMeanInFewSamples(t *testing.T) {
	var long Timeline
	for i := range 1000 {
		long = append(long, Sample{float64(i + 1), float64(100 * (i % 2))})
	}
	if got := Blend(long, Timeline{{500, 100}}); len(got) > 240 || got.Length() != 1000 || math.Abs(got.Busy(0, 1000)-50) > 0.1 {
		t.Errorf("%d samples over %v s, %v%% busy", len(got), got.Length(), got.Busy(0, 1000))
	}
}

func TestCSVHasNoGapAndNoFormula(t *testing.T) {
	job := Job{Usage: during(0, 2), Frames: 50, Source: `=cmd|"a,b".mp4`}
	job.Used = "1-3"
	run := Run{
		Sweeps: []Sweep{{Factors: []Factor{{Name: "nodeSelector"}}, Settings: []Setting{{Name: "a", Levels: map[string]string{"nodeSelector": "x=y"}}, {Name: "b", Unrunnable: "too wide"}}}},
		Trials: []Trial{
			{Setting: "a", Round: 1, Outcome: Outcome{Jobs: []Job{job}}},
			{Setting: "a", Round: 3, Outcome: Outcome{Jobs: []Job{job, {Error: "line\nbreak"}}, Service: &Service{}}},
			{Setting: "a", Round: 2, Error: "no pod"},
		},
	}
	run.Sweeps[0].Implied = Facts{"limit": "pinned"}
	var out strings.Builder
	err := run.WriteCSV(&out)
	rows, unread := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err = errors.Join(err, unread); err != nil || len(rows) != 7 {
		t.Fatalf("%v in\n%s", err, &out)
	}
	for i, want := range []map[string]string{
		{"setting": "b", "status": "unrunnable", "note": "too wide", "seconds": ""},
		{"status": "ok", "limit": "pinned", "node_selector": "x=y", "source": `'=cmd|"a,b".mp4`, "fps": "25", "cpus_used": "1 2 3", "start": "1970-01-01T00:16:40.000Z", "p99_ms": ""},
		{"status": "failed", "kind": "job", "job": "1", "note": "line\nbreak"},
		{"status": "failed", "kind": "job", "fps": "", "note": "line\nbreak"},
		{"status": "failed", "kind": "service"},
		{"status": "failed", "kind": "trial", "round": "2", "note": "no pod"},
	} {
		for column, cell := range want {
			if got := rows[i+1][slices.Index(rows[0], column)]; got != cell {
				t.Errorf("row %d has %s %q, want %q", i+1, column, got, cell)
			}
		}
	}
}

func TestJournalOutlivesACrashAndRefusesANewerFormat(t *testing.T) {
	dir := t.TempDir()
	j, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	j.Sweeps = []Sweep{{Measure: "fps"}}
	if err := errors.Join(j.Save(nil), j.Add(Trial{Round: 1}), j.Add(Trial{Round: 2})); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); err == nil {
		t.Error("two runs have one directory")
	}
	trials := filepath.Join(dir, trialsFile)
	info, _ := os.Stat(trials)
	if err := errors.Join(j.Close(), os.Truncate(trials, info.Size()-5)); err != nil {
		t.Fatal(err)
	}
	if j, err = Open(dir); err != nil || errors.Join(j.Save(nil), j.Add(Trial{Round: 3}), j.Close()) != nil {
		t.Fatal(err)
	}
	if run, err := Read(dir); err != nil || len(run.Trials) != 2 || run.Trials[1].Round != 3 {
		t.Errorf("got %+v, %v", run.Trials, err)
	}
	if err := os.WriteFile(filepath.Join(dir, runFile), []byte(`{"version": 2, "sweeps": 1}`), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "newer Headroom") {
		t.Errorf("got %v", err)
	}
}
