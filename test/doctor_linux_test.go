package test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// examined gives the doctor's count of a process's threads, and whether it finds them too many.
func examined(t *testing.T, pid int) (threads int, tooMany bool) {
	t.Helper()
	var d struct {
		Findings []struct {
			Check string
			PIDs  []int
		}
		Encoders []struct{ PID, Threads int }
	}
	// Its status depends on this machine.
	out, _ := exec.Command("headroom", "doctor", "--json", "--ffmpeg", "absent").Output()
	if err := json.Unmarshal(out, &d); err != nil {
		t.Fatalf("%v in %s", err, out)
	}
	for _, e := range d.Encoders {
		if e.PID == pid {
			threads = e.Threads
		}
	}
	for _, f := range d.Findings {
		tooMany = tooMany || f.Check == "threads" && slices.Contains(f.PIDs, pid)
	}
	return threads, tooMany
}

func TestDoctorCountsRealEncodersThreads(t *testing.T) {
	a, b := twoCPUs(t)
	one, two := fmt.Sprint(a), fmt.Sprint(a, ",", b)
	for _, c := range []struct {
		cpus, encoder string
		// least is a number of threads that it has only once its encoder is open.
		least   int
		tooMany bool
	}{
		{one, "libx264 -threads 64", 40, true},
		{two, "libx264 -threads 3", 5, false},
		{two, "libx265 -x265-params pools=64", 64, true},
		{two, "libx265 -x265-params pools=2", 4, false},
		{two, "libsvtav1 -preset 12 -svtav1-params lp=2", 12, false},
	} {
		t.Run(c.encoder, func(t *testing.T) {
			line := fmt.Sprintf("-c %s ffmpeg -re -f lavfi -i testsrc=s=1280x720:r=1 -pix_fmt yuv420p -filter_threads 1 -c:v %s -f null -", c.cpus, c.encoder)
			cmd := exec.CommandContext(t.Context(), "taskset", strings.Fields(line)...)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = cmd.Wait() })
			before, tooMany := 0, false
			await(t, "its threads", func() (settled bool) {
				var threads int
				threads, tooMany = examined(t, cmd.Process.Pid)
				settled, before = threads >= c.least && threads == before, threads
				return settled
			})
			if tooMany != c.tooMany {
				t.Errorf("%d threads on CPUs %s are too many: %t", before, c.cpus, tooMany)
			}
		})
	}
}
