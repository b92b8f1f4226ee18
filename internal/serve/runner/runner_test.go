package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/serve/confine"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a Runner on a real engine, with one job.
type rig struct {
	*testing.T
	Runner
	root string
	task queue.Task
	// saving hears each entry once it is kept, and can fail as if the server had been killed just then.
	saving func(entry []byte) error
	told   []resource.Progress
}

func newRig(t *testing.T, request resource.Request) *rig {
	engine, err := encode.New(encode.Options{})
	if err != nil {
		testenv.Missing(t, "ffmpeg")
	}
	r := &rig{T: t, root: must(filepath.EvalSymlinks(t.TempDir())), saving: func([]byte) error { return nil }}
	bounds := must(confine.New(confine.Options{Roots: []string{r.root}, Data: t.TempDir()}))
	r.Backend = NewLocal(engine, job.Resources{})
	r.Spec = func(_ context.Context, task queue.Task) (job.Spec, error) {
		return bounds.Spec(task.Request, job.Transcode)
	}
	if request.Recipe.RawMessage == nil {
		request.Recipe = recipe("")
	}
	r.task = queue.Task{ID: "one", Request: request, Append: func(entry []byte) error {
		r.task.Journal = append(r.task.Journal, entry)
		return r.saving(entry)
	}}
	return r
}

func recipe(more string) resource.Recipe {
	return resource.Recipe{RawMessage: []byte(`{"video": {"codec": "h264", "preset": "ultrafast"}` + more + `}`)}
}

// clip makes a source that is old enough to be replaced at once.
func (r *rig) clip(name string) string {
	path := filepath.Join(r.root, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	out, err := exec.Command("ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=128x72:r=10:d=2", "-c:v", "ffv1", "-pix_fmt", "yuv420p", path).CombinedOutput()
	if err = cmp.Or(err, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))); err != nil {
		r.Fatalf("%v: %s", err, out)
	}
	return path
}

func (r *rig) attempt() resource.Outcome {
	return r.Runner.Run(r.Context(), r.task, func(p resource.Progress) { r.told = append(r.told, p) })
}

// files tells each one below the root from any that takes its place. It has the hidden directories too.
func (r *rig) files() map[string]string {
	found := map[string]string{}
	_ = filepath.WalkDir(r.root, func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			found[must(filepath.Rel(r.root, path))] = fmt.Sprintf("%+v", identity(must(entry.Info())))
		}
		return nil
	})
	return found
}

// identity is all that the system knows of a file, but for when it was read.
func identity(info fs.FileInfo) any {
	sys := reflect.ValueOf(info.Sys()).Elem()
	return []any{info.Size(), info.ModTime(), fmt.Sprint(sys.FieldByName("Ino"))}
}

func (r *rig) hidden() (names []string) {
	for name := range r.files() {
		if strings.HasPrefix(filepath.Base(name), ".") {
			names = append(names, name)
		}
	}
	return names
}

var errKilled = errors.New("killed")

func publishing(entry []byte) bool { return bytes.Contains(entry, []byte(`"publishing"`)) }

func TestAnAttemptAfterOneThatPublishedEndsAlikeAndTouchesNothing(t *testing.T) {
	replace := resource.Policy{Replace: true}
	for name, c := range map[string]struct {
		clip    string
		request resource.Request
	}{
		"overwriting":   {"in\xff.mkv", resource.Request{Output: "out.mp4", Policy: resource.Policy{Overwrite: true}, Recipe: recipe(`, "poster": true`)}},
		"a ladder":      {"in.mkv", resource.Request{Output: "out/master.m3u8"}},
		"the same name": {"in.mkv", resource.Request{Policy: replace}},
		"another name":  {"in.avi", resource.Request{Policy: replace}},
		"a folder":      {"films/in.avi", resource.Request{Source: "films", Policy: replace}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.request.Source = cmp.Or(c.request.Source, resource.EscapePath(c.clip))
			r := newRig(t, c.request)
			if err := os.WriteFile(filepath.Join(r.root, c.clip), nil, 0o666); err != nil && !errors.Is(err, fs.ErrNotExist) {
				t.Skip("this file system takes only UTF-8 names")
			}
			_ = os.Remove(filepath.Join(r.root, c.clip))
			size := must(os.Stat(r.clip(c.clip))).Size()
			first := r.attempt()
			if first.Error != nil || first.Made != 1 || first.SourceBytes != size || first.Bytes == 0 || first.Results[0].Replaced != c.request.Replace {
				t.Fatalf("the first attempt came to %+v, %+v", first, first.Error)
			}
			before := r.files()
			if second := r.attempt(); !reflect.DeepEqual(first, second) {
				t.Errorf("the first came to\n%+v\nand the second to\n%+v, %+v", first, second, second.Error)
			}
			if after := r.files(); !reflect.DeepEqual(before, after) || r.hidden() != nil {
				t.Errorf("the files were\n%v\nand are\n%v", before, after)
			}
		})
	}
}

func TestAKillBeforeTheSourceIsRemoved(t *testing.T) {
	for _, changed := range []bool{false, true} {
		t.Run(fmt.Sprint("changed since: ", changed), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, resource.Request{Source: "in.avi", Policy: resource.Policy{Replace: true}})
			source := r.clip("in.avi")
			original := must(os.ReadFile(source))
			if first := r.attempt(); first.Made != 1 {
				t.Fatalf("%+v", first.Error)
			}
			if changed {
				original[len(original)/2]++
			}
			if err := os.WriteFile(source, original, 0o666); err != nil {
				t.Fatal(err)
			}
			output := r.files()["in.mkv"]
			second, after := r.attempt(), r.files()
			if _, kept := after["in.avi"]; kept != changed || (second.Error != nil) != changed || second.Results[0].Replaced == changed || after["in.mkv"] != output {
				t.Errorf("it came to %+v, %+v, and left %v", second, second.Error, after)
			}
		})
	}
}

func TestAKillJustBeforePublishingLeavesTheOldOutputToBeOverwritten(t *testing.T) {
	t.Parallel()
	r := newRig(t, resource.Request{Source: "in.mkv", Output: "out.mkv", Policy: resource.Policy{Overwrite: true}, Recipe: recipe(`, "chunk": "1s"`)})
	r.clip("in.mkv")
	old := must(os.ReadFile(r.clip("out.mkv")))
	r.saving = func(entry []byte) error { return map[bool]error{true: errKilled}[publishing(entry)] }
	first := r.attempt()
	if first.Error == nil || !bytes.Equal(old, must(os.ReadFile(filepath.Join(r.root, "out.mkv")))) {
		t.Fatalf("it was published with no record of that: %+v", first)
	}
	if notes := fmt.Sprint(first.Results[0].Notes); !strings.Contains(notes, "a retry goes on from there") {
		t.Errorf("the notes are %s", notes)
	}
	var stages []string
	for _, p := range r.told {
		if stages = append(stages, p.Stage); p.Stage == "verify" && (p.Chunks != "##" || p.Source != filepath.Join(r.root, "in.mkv") || p.Done != 1) {
			t.Errorf("while it is checked, it is at %+v", p)
		}
	}
	if got := strings.TrimSpace(strings.Join(slices.Compact(stages), " ")); got != "plan encode join verify publish" {
		t.Errorf("the stages were %q", got)
	}
	r.saving = func([]byte) error { return nil }
	second := r.attempt()
	if size := must(os.Stat(filepath.Join(r.root, "out.mkv"))).Size(); second.Made != 1 || second.Bytes != size || second.Results[0].Reused != 2 || r.hidden() != nil {
		t.Errorf("the second came to %+v for %d bytes, and left %v", second, size, r.hidden())
	}
}

func TestAPanicFailsTheJobAndDiscardSparesWhatAnotherRunHolds(t *testing.T) {
	t.Parallel()
	r := newRig(t, resource.Request{Source: "in.mkv", Output: "out.mkv"})
	source := r.clip("in.mkv")
	r.saving = func(entry []byte) error {
		if publishing(entry) {
			panic("a bug")
		}
		return nil
	}
	if got := r.attempt(); got.Error == nil || got.Error.Code != diag.Failed || !strings.Contains(got.Error.Message, "a bug") || len(r.hidden()) != 1 {
		t.Fatalf("it came to %+v, and left %v", got.Error, r.hidden())
	}
	other := must(store.Open(filepath.Join(r.root, r.hidden()[0])))
	if err := r.Discard(t.Context(), r.task); err != nil || len(r.hidden()) != 1 {
		t.Fatalf("%v; of another run's directory there is %v", err, r.hidden())
	}
	if err := errors.Join(other.Close(), os.Remove(source), r.Discard(t.Context(), r.task)); err != nil || len(r.files()) != 0 {
		t.Errorf("%v; it left %v", err, r.files())
	}
}

func TestAnOutcomeCountsAllAndKeepsTheFailures(t *testing.T) {
	results := make([]encode.Result, resource.MostResults+2)
	for i := range results {
		results[i].Source, results[i].SourceBytes, results[i].Bytes = fmt.Sprint(i/2), 10, 3
	}
	results[0].End(job.ErrFinished)
	results[len(results)-1].End(diag.Errorf(diag.DiskFull, "free some space, or put the chunks on another disk with `workDir`"))
	o := outcomeOf(results, nil)
	got := []int64{int64(o.Made), int64(o.Skipped), int64(o.Failures), int64(len(o.Results)), o.SourceBytes, o.Bytes}
	if want := []int64{1000, 1, 1, 1000, 5010, 3000}; !slices.Equal(got, want) || *o.Error != (diag.Notice{Code: diag.DiskFull, Message: "free some space, and retry it"}) {
		t.Errorf("got %v, want %v; the error is %+v", got, want, o.Error)
	}
}
