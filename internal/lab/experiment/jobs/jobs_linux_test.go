package jobs

import (
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/study"
)

// begin runs a script as an endless job, in a directory of its own, until it has made the file "ready".
func begin(t *testing.T, s study.Setting, script string) (trial *Trial, dir string) {
	t.Helper()
	dir = t.TempDir()
	encode := &study.Encode{Command: []string{"sh", "-c", `cd "$0"; ` + script, dir}, Frames: 100}
	trial, err := NewMachine(dir).Prepare(t.Context(), Order{Setting: s, Encode: encode, Sources: []string{"a"}, Endless: true, Workers: 1, OnNode: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(trial.Close)
	trial.Start(t.Context())
	await(t, dir, "ready")
	return trial, dir
}

func await(t *testing.T, dir, name string) {
	t.Helper()
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return
		}
	}
	t.Fatalf("the job made no file %s", name)
}

func TestAJobCountsByTheWorkThatItDidUnderLoad(t *testing.T) {
	const work = "(i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done); "
	for name, c := range map[string]struct {
		script      string
		least, most float64
	}{
		"starved": {work + "mkfifo go end; touch ready; read _ <go; touch done; read _ <end; " + work, 0, 10},
		"busy":    {"mkfifo go end; touch ready; read _ <go; " + work + "touch done; read _ <end", 60, 100},
	} {
		trial, dir := begin(t, study.Setting{}, c.script)
		release := func(pipe string) {
			if err := os.WriteFile(filepath.Join(dir, pipe), []byte("\n"), 0); err != nil {
				t.Fatal(err)
			}
		}
		trial.stopping.Store(true)
		trial.Mark()
		span := record.Usage{Start: time.Now()}
		release("go")
		await(t, dir, "done")
		span.End = time.Now()
		trial.Mark()
		release("end")
		r, err := trial.Finish()
		if err != nil || len(r.Jobs) != 1 || r.Jobs[0].Loaded == nil {
			t.Fatalf("%s: %+v, %v", name, r.Jobs, err)
		}
		if frames := record.FPSDuring(r.Jobs, span) * span.Seconds(); frames < c.least || frames > c.most+1e-6 {
			t.Errorf("%s, it is credited with %.1f of its 100 frames", name, frames)
		}
	}
}

func TestAProtectedJobIsAskedToEnd(t *testing.T) {
	// A shell cannot trap a signal that it inherits as ignored, as it would where the tests run in the background.
	_, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	trial, dir := begin(t, study.Setting{Colocation: study.Protected}, "trap 'touch tidied; exit 130' INT; touch ready; while :; do sleep 0.05; done")
	trial.Close()
	if _, err := os.Stat(filepath.Join(dir, "tidied")); err != nil {
		t.Error("it was killed before it could clear up")
	}
}

func TestAnEncodeIgnoresAProfile(t *testing.T) {
	if args := (Order{Encode: &study.Encode{}}).command("in", "out").Args; !slices.Contains(args, "--untuned") {
		t.Errorf("it runs %q", args)
	}
}
