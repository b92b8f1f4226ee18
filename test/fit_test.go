package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"headroom/internal/lab/profile"
	"headroom/test/testenv"
)

func TestFitScripts(t *testing.T) {
	onlyOnce(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/fit",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			return os.CopyFS(env.WorkDir, os.DirFS(filepath.Join(testenv.Root(), "examples", "fit")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// Which choice wins depends on the machine, so the test puts one of its own into the stored profile.
func TestTuneStoresAProfileThatEncodeUses(t *testing.T) {
	onlyOnce(t)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	source, scratch := clip(t, "ntsc-film.mp4"), t.TempDir()
	const recipe = "--preset ultrafast --height 90 --keyint 12"
	var tuned struct {
		profile.Profile
		Path   string
		Trials []struct{ FPS float64 }
	}
	for budget := 4 * time.Second; ; budget *= 3 { // a busy machine needs more
		var said strings.Builder
		cmd := exec.Command("headroom", append(strings.Fields("tune --json "+recipe), "--budget", budget.String(), "--work-dir", scratch, source)...)
		cmd.Stderr = &said
		if out, err := cmd.Output(); err == nil && json.Unmarshal(out, &tuned) == nil {
			break
		} else if !strings.Contains(said.String(), "too short") || budget > time.Minute {
			t.Fatalf("%v: %s%s", err, out, &said)
		}
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 || len(tuned.Trials) < 2 || tuned.Trials[1].FPS <= 0 || tuned.Work.Height != 90 {
		t.Fatalf("got %+v, and %v is left", tuned, left)
	}
	stored, faults := profile.Load(filepath.Dir(tuned.Path))
	if len(stored) != 1 || stored[0].Workers != tuned.Workers {
		t.Fatalf("stored %+v, with %v", stored, faults)
	}
	p := stored[0]
	p.Choice = profile.Choice{Workers: 3, Threads: 1, Chunk: 500 * time.Millisecond}
	if err := p.Save(filepath.Dir(tuned.Path)); err != nil || p.Path != tuned.Path {
		t.Fatal(p.Path, err)
	}
	plan := func(flags string) (r report, said string) {
		var notes strings.Builder
		cmd := exec.Command("headroom", encodeArgs(source, filepath.Join(scratch, "out.mp4"), recipe+" "+flags)...)
		cmd.Stderr = &notes
		out, _ := cmd.Output()
		return parse(t, string(out)), notes.String()
	}
	used, said := plan("")
	if used.Workers != 3 || used.Threads != 1 || used.Outputs[0].Chunks < 5 || !strings.Contains(said, "chunks of 500ms); --untuned ignores it") {
		t.Errorf("got %+v, and: %s", used, said)
	}
	if r, _ := plan("-y --dry-run --chunk 1m"); r.Workers != 3 || r.Outputs[0].Chunks != 1 {
		t.Errorf("with --chunk: got %+v", r)
	}
	others := []string{"--untuned", "--workers 1", "--preset superfast"}
	if p.Machine.Usable > 1 {
		others = append(others, "--cpus "+strings.FieldsFunc(p.Machine.CPUs, func(r rune) bool { return r == '-' || r == ',' })[0])
	}
	for _, flags := range others {
		if _, said := plan("-y --dry-run " + flags); strings.Contains(said, "profile") {
			t.Errorf("with %q: %s", flags, said)
		}
	}
	values := write(t, "values.yaml", []byte(run(t, "headroom", "tune", "--show", "--format", "values")))
	if out := run(t, "headroom", "tune", "--forget"); out != "Removed 1 profile.\n" {
		t.Errorf("--forget says %q", out)
	}
	helm, err := exec.LookPath("helm")
	if err != nil {
		testenv.Missing(t, "helm")
	}
	if chart := run(t, helm, "template", filepath.Join(testenv.Root(), "charts", "headroom"), "--values", values); !strings.Contains(chart, "500ms") {
		t.Errorf("the chart does not pass on %s", read(t, values))
	}
}
