//go:build lab && linux

// Package lab runs the built program against a real kubelet, and on a real kernel with two sockets.
// "make labs" starts each group of tests inside the lab that it needs.
package lab

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/cpuset"

	"headroom/test/testenv"
)

var (
	headroom = filepath.Join(testenv.Root(), "bin", "headroom")
	kubeLab  = filepath.Join(testenv.Root(), "hack", "kube-lab")
)

// inside stops a test that would change a real machine. Each lab leaves a file that tells it.
func inside(t *testing.T, lab, mark string) {
	t.Helper()
	if _, err := os.Stat(mark); err != nil {
		t.Fatalf("this test runs only inside hack/%s; use make labs", lab)
	}
}

// try gives a command's output, and whether it succeeded.
func try(t *testing.T, command ...string) (stdout, stderr string, ok bool) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.Success()
}

func run(t *testing.T, command ...string) string {
	t.Helper()
	stdout, stderr, ok := try(t, command...)
	if !ok {
		t.Fatalf("%q failed:\n%s%s", command, stdout, stderr)
	}
	return stdout
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func write(t *testing.T, file, text string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// read is "" for a file that is not there, as when its process has ended.
func read(file string) string {
	data, _ := os.ReadFile(file)
	return strings.TrimSpace(string(data))
}

// field is the word after a name in a file such as /proc/PID/status.
func field(text, name string) string {
	words := strings.Fields(text)
	if at := slices.Index(words, name); at >= 0 && at+1 < len(words) {
		return words[at+1]
	}
	return ""
}

func cpus(t *testing.T, list string) cpuset.CPUSet {
	t.Helper()
	set, err := cpuset.Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// await polls for a condition. Its limit only ends a test that is already failing.
func await(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(4 * time.Minute); !met(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

type diagnosis struct {
	Findings []struct {
		Check, Evidence, Fix string
		PIDs                 []int
	}
	Passed   []string
	Encoders []struct {
		PID  int
		CPUs string
		QoS  string `json:"pod_qos"`
	}
}

func diagnose(t *testing.T, command ...string) diagnosis {
	t.Helper()
	stdout, _, _ := try(t, append(command, "--json")...)
	return decode[diagnosis](t, stdout)
}

// about lists the checks that found fault with a process, or with the node if the PID is 0.
func (d diagnosis) about(pid int) []string {
	var checks []string
	for _, f := range d.Findings {
		if slices.Contains(f.PIDs, pid) || pid == 0 && len(f.PIDs) == 0 {
			checks = append(checks, f.Check)
		}
	}
	slices.Sort(checks)
	return checks
}
