// Package test runs the program as a user does, against the real ffmpeg.
package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"headroom/internal/cli"
	"headroom/internal/testenv"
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
			return nil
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

var makeClips = sync.OnceValues(func() ([]byte, error) {
	return exec.Command(filepath.Join(testenv.Root(), "hack", "make-awkward-clips"), clipDir).CombinedOutput()
})

// clip is the path of one of the clips that hack/make-awkward-clips writes.
func clip(t *testing.T, name string) string {
	t.Helper()
	if out, err := makeClips(); err != nil {
		t.Fatalf("making the clips: %v\n%s", err, out)
	}
	return filepath.Join(clipDir, name)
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
