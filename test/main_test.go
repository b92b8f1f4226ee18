// Package test runs the program as a user does, against the real ffmpeg.
package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"headroom/internal/cli"
	"headroom/internal/machine/topology"
	"headroom/test/testenv"
)

// clipDir lasts as long as the tests do.
var clipDir string

type suite struct{ *testing.M }

func (s suite) Run() int {
	var err error
	if clipDir, err = os.MkdirTemp("", "headroom-clips"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(clipDir)
	return s.M.Run()
}

// TestMain puts the program on PATH.
func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){"headroom": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("CLIP", clip(t, "ntsc-film.mp4"))
			env.Setenv("CLIPS", clipDir)
			env.Setenv("UNRULY", unruly(t, ""))
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			return nil
		},
		// The only condition is [gpu].
		Condition: func(string) (bool, error) {
			machine, _ := topology.Survey(os.DirFS("/")) // without sysfs, it has no devices
			return slices.ContainsFunc(machine.Devices, func(d topology.Device) bool { return d.Kind == topology.GPU }), nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is "exits STATUS PROGRAM ARG...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if got := strconv.Itoa(status(ts.Exec(args[1], args[2:]...))); got != args[0] {
		ts.Fatalf("exit status %s, want %s", got, args[0])
	}
}

func status(err error) int {
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func clipSet(script, dir string) func(t *testing.T, name string) string {
	write := sync.OnceValues(func() ([]byte, error) {
		return exec.Command(filepath.Join(testenv.Root(), "hack", script), filepath.Join(clipDir, dir)).CombinedOutput()
	})
	return func(t *testing.T, name string) string {
		t.Helper()
		if out, err := write(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return filepath.Join(clipDir, dir, name)
	}
}

// clip and unruly give the path of a clip that a script in hack writes.
var (
	clip   = clipSet("make-awkward-clips", "")
	unruly = clipSet("make-unruly-clips", "unruly")
)

// onlyOnce skips a long test in a short run, which repeats the others on another version of ffmpeg.
func onlyOnce(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it does not depend on ffmpeg's version")
	}
}

// attempt runs the program, and gives its exit status and what it wrote to standard error.
func attempt(t *testing.T, args ...string) (int, string) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "headroom", args...)
	cmd.Stderr = &stderr
	return status(cmd.Run()), stderr.String()
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// write makes a file of the given name in a new directory.
func write(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s %q: %v\n%s%s", program, args, err, &stdout, &stderr)
	}
	return stdout.String()
}

type report struct {
	Outputs []struct {
		Path           string
		Frames, Chunks int
		Reused         int `json:"chunks_reused"`
		Notes          []string
		SlowPath       string `json:"slow_path"`
		Bytes          int64
		Forecast       struct{ Bytes int64 }
	}
	Workers, Threads int
	Slots            []struct{ CPUs string }
}

func parse(t *testing.T, text string) (r report) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &r); err != nil || len(r.Outputs) == 0 {
		t.Fatalf("%v in %s", err, text)
	}
	return r
}

// encodeArgs takes flags that hold no spaces.
func encodeArgs(source, output, flags string) []string {
	return append(append([]string{"encode", "--json", "-o", output}, strings.Fields(flags)...), "--", source)
}

// encode writes a file of the given name in a new directory.
func encode(t *testing.T, source, name, flags string) (string, report) {
	t.Helper()
	output := filepath.Join(t.TempDir(), name)
	return output, parse(t, run(t, "headroom", encodeArgs(source, output, flags)...))
}

// probe lists some of ffprobe's entries for the video, a line for each stream, packet or frame.
func probe(t *testing.T, path, entries string) []string {
	t.Helper()
	lines := strings.Fields(run(t, "ffprobe", "-v", "error", "-select_streams", "v", "-show_entries", entries, "-of", "csv=p=0", "file:"+path))
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], ",")
	}
	return lines
}

// fast is each codec's quickest preset that still reorders frames.
var fast = map[string]string{
	"h264": "--codec h264 --preset superfast", "hevc": "--codec hevc --preset ultrafast",
	"av1": "--codec av1 --preset 12", "vp9": "--codec vp9 --preset 8",
}
