package test

import (
	"context"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	engine "headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/encode/retry"
	"headroom/internal/storage/bucket"
	places "headroom/internal/storage/files"
	"headroom/internal/text/diag"
	"headroom/internal/video/recipe"
)

func newEngine(t *testing.T, ffmpeg string) *engine.Engine {
	t.Helper()
	e, err := engine.New(engine.Options{FFmpeg: ffmpeg})
	succeed(t, err)
	return e
}

// only gives the result of a job of one source.
func only(t *testing.T, run *engine.Run) engine.Result {
	t.Helper()
	report, err := run.Wait()
	succeed(t, err)
	return report.Results[0]
}

// staged is a job that machines share. Each part of it runs in an engine of its own.
type staged struct {
	job.Spec
	scratch string
}

func losslessStage(t *testing.T, source, output, workDir string) staged {
	r := recipe.Recipe{Chunk: time.Second, Video: recipe.Video{Preset: "ultrafast"}}
	r.Video.CRF = new(0.0)
	where := job.Files{Sources: []string{source}, Output: output, WorkDir: workDir}
	return staged{job.Spec{Recipe: r, Files: where, Resources: job.Resources{Workers: 1, Threads: 1}}, t.TempDir()}
}

// ran is how a part went, and the frames that it encoded.
type ran struct {
	engine.Result
	encoded int
}

func (s staged) run(ctx context.Context, stage engine.Stage, index, machines int) (ran, error) {
	e, err := engine.New(engine.Options{Bucket: bucket.Config{Patient: true}})
	if err != nil {
		return ran{}, err
	}
	report, err := e.SubmitPart(ctx, s.Spec, engine.Part{Stage: stage, Machines: machines, CPUs: 1, Index: index, Scratch: s.scratch}, nil).Wait()
	if err != nil {
		return ran{}, err
	}
	return ran{report.Results[0], report.Encoded}, report.Results[0].Err
}

// runStages plans for so many shares, of which only some turn up. It returns the frames that those encoded.
func runStages(t *testing.T, s staged, shares, present int, beforeJoin func()) (joined ran, encoded []int) {
	t.Helper()
	_, err := s.run(t.Context(), engine.PlanStage, 0, shares)
	succeed(t, err)
	var group errgroup.Group
	encoded = make([]int, present)
	for share := range present {
		group.Go(func() error {
			done, err := s.run(t.Context(), engine.EncodeStage, share, shares)
			encoded[share] = done.encoded
			return err
		})
	}
	if succeed(t, group.Wait()); beforeJoin != nil {
		beforeJoin()
	}
	joined, err = s.run(t.Context(), engine.JoinStage, 0, shares)
	succeed(t, err)
	if again, err := s.run(t.Context(), engine.JoinStage, 0, shares); err != nil || again.Skipped.Code != diag.Finished || again.Frames != joined.Frames {
		t.Errorf("a second join gives %+v, %v", again, err)
	}
	succeed(t, engine.Clean(t.Context(), places.Lazy(bucket.Config{}), s.Files))
	return joined, encoded
}

func TestStagesOnAVolume(t *testing.T) {
	t.Parallel()
	source, dir := unruly(t, "jumps/restart.ts"), t.TempDir()
	s := losslessStage(t, source, dir+"/out/a.mkv", dir+"/work")
	joined, encoded := runStages(t, s, 3, 2, func() {
		chunks, _ := filepath.Glob(dir + "/work/????????????????????????.nut.????????")
		if again, err := s.run(t.Context(), engine.PlanStage, 0, 3); err != nil || again.Reused != again.Chunks {
			t.Errorf("a second plan finds %d of %d chunks stored: %v", again.Reused, again.Chunks, err)
		}
		if err := os.Truncate(chunks[0], 100); err != nil {
			t.Fatal(err)
		}
	})
	if !slices.Equal(hashes(t, s.Output, "null"), hashes(t, source, "null")) || joined.Reused != joined.Chunks-1 || slices.Min(encoded) == 0 {
		t.Errorf("the frames differ, or the join reused %d of %d chunks, one damaged; the shares encoded %v", joined.Reused, joined.Chunks, encoded)
	}
	left, _ := filepath.Glob(dir + "/*/*")
	if scratch, _ := os.ReadDir(s.scratch); len(left) != 1 || len(scratch) > 0 {
		t.Errorf("left %q and %v", left, scratch)
	}
}

func TestStagesMeetABitrateBeforeTheJoin(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	dir := t.TempDir()
	s := losslessStage(t, clip(t, "ntsc-film.mp4"), dir+"/a.mkv", dir+"/work")
	s.Recipe.Video.CRF, s.Recipe.Video.Bitrate, s.Recipe.Audio.Codec = nil, 300_000, recipe.NoAudio
	joined, encoded := runStages(t, s, 2, 2, nil)
	if got := 8 * float64(joined.Bytes) / 8.008; math.Abs(got/300e3-1) > 0.06 || joined.Reused != joined.Chunks || encoded[0]+encoded[1] <= joined.Frames {
		t.Errorf("%.0f b/s; the shares encoded %v, and the join reused %d of %d chunks", got, encoded, joined.Reused, joined.Chunks)
	}
}

func TestStagesTellWhatIsPermanent(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	source, dir := write(t, "in.mp4", read(t, clip(t, "ntsc-film.mp4"))), t.TempDir()
	s := losslessStage(t, source, dir+"/a.mkv", dir+"/work")
	s.Recipe.Video.Filter = "crop=9000:10"
	if _, err := s.run(t.Context(), engine.PlanStage, 0, 1); !retry.Permanent(err) {
		t.Errorf("a bad filter gives %v", err)
	}
	s.Recipe.Video.Filter = "" // which no plan was stored for
	if _, err := s.run(t.Context(), engine.EncodeStage, 0, 1); !retry.Permanent(err) {
		t.Errorf("a missing plan gives %v", err)
	}
	if _, err := s.run(t.Context(), engine.PlanStage, 0, 1); err != nil {
		t.Fatal(err)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := s.run(stopped, engine.EncodeStage, 0, 1); err == nil || retry.Permanent(err) {
		t.Errorf("an eviction gives %v", err)
	}
	run(t, "touch", "-t", "200101010000", source)
	if _, err := s.run(t.Context(), engine.EncodeStage, 0, 1); !retry.Permanent(err) || !strings.Contains(err.Error(), "the source has changed") {
		t.Errorf("a changed source gives %v", err)
	}
}

func TestStagesTakeNoFilterFromTheStore(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	source, dir := clip(t, "ntsc-film.mp4"), t.TempDir()
	s := losslessStage(t, source, dir+"/a.mkv", dir+"/work")
	s.Recipe.Chunk = time.Minute
	rewrite := func(old, with string) {
		if _, err := s.run(t.Context(), engine.PlanStage, 0, 1); err != nil {
			t.Fatal(err)
		}
		stored := string(read(t, dir+"/work/plan.json"))
		if err := os.WriteFile(dir+"/work/plan.json", []byte(strings.ReplaceAll(stored, old, with)), 0o644); err != nil || !strings.Contains(stored, old) {
			t.Fatalf("%v, or no %s in the plan", err, old)
		}
	}
	rewrite(`"pixel_format":"yuv420p"`, `"pixel_format":"yuv420p,hflip"`)
	if _, err := s.run(t.Context(), engine.EncodeStage, 0, 1); !retry.Permanent(err) {
		t.Errorf("a filter in the place of a pixel format gives %v", err)
	}
	rewrite(`"finish":"`, `"finish":"hflip,`)
	if runStages(t, s, 1, 1, nil); !slices.Equal(hashes(t, s.Output, "null"), hashes(t, source, "null")) {
		t.Error("the stored filter was run")
	}
}

// One share freezes as it is about to store its first chunk.
func (s storage) stages(t *testing.T) {
	onlyOnce(t)
	source := unruly(t, "jumps/restart.ts")
	stage := losslessStage(t, s.put(t, source, "stages/in.ts"), "s3://videos/stages/out.mkv", "s3://videos/stages/work")
	stage.Recipe.Audio.Codec = "aac"
	s.put(t, source, "stages/work/507f1f77bcf86cd799439011.ts")
	if _, err := stage.run(t.Context(), engine.PlanStage, 0, 2); err != nil {
		t.Fatal(err)
	}
	frozen, thaw := context.WithCancel(t.Context())
	var stored sync.Map
	var uploads atomic.Int32
	s.during(t, func(_ http.ResponseWriter, r *http.Request) bool {
		key, rest, _ := strings.Cut(r.URL.Path, ".nut.")
		switch _, again := stored.Load(key); {
		case r.Method != http.MethodPut || rest == "":
		case again && rest == "claim":
			t.Errorf("%s was started again", key)
		case rest == "receipt":
			stored.Store(key, true)
		case rest != "claim" && uploads.Add(1) == 1:
			<-frozen.Done()
			return true
		}
		return false
	})
	var other sync.WaitGroup
	other.Go(func() { _, _ = stage.run(frozen, engine.EncodeStage, 1, 2) })
	for uploads.Load() == 0 && !t.Failed() {
		time.Sleep(10 * time.Millisecond)
	}
	joined, _ := runStages(t, stage, 2, 1, func() { thaw(); other.Wait() })
	if !slices.Equal(hashes(t, s.fetch(t, stage.Output), "null"), hashes(t, source, "null")) || joined.Reused != joined.Chunks {
		t.Errorf("the frames differ, or the join reused %d of %d chunks", joined.Reused, joined.Chunks)
	}
	if left := s.keys(t, "s3://videos/stages/work/"); !slices.Equal(left, []string{"507f1f77bcf86cd799439011.ts"}) {
		t.Errorf("left %q", left)
	}
}

func (s storage) workersReadLittle(t *testing.T) {
	source := filepath.Join(t.TempDir(), "in.mov")
	run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=1280x720:d=1,noise=alls=20:allf=t", "-c:v", "prores_aw", "-profile:v", "2", source+".mov")
	run(t, "ffmpeg", "-v", "error", "-stream_loop", "7", "-i", source+".mov", "-f", "lavfi", "-i", "sine=d=8", "-c:v", "copy", "-c:a", "pcm_s16le", source)
	stage := losslessStage(t, s.put(t, source, "prores.mov"), "s3://videos/prores.mp4", "s3://videos/prores-work")
	stage.Recipe.Chunk, stage.Recipe.Video.Height = 2*time.Second, 90
	info, _ := os.Stat(source)
	share := func() float64 { return float64(s.counter("/videos/prores.mov").Swap(0)) / float64(info.Size()) }
	if _, err := stage.run(t.Context(), engine.PlanStage, 0, 2); err != nil {
		t.Fatal(err)
	}
	planning := share()
	var encoding float64
	runStages(t, stage, 2, 2, func() { encoding = share() })
	if t.Logf("of %d MB, planning read %.3f, the workers %.3f and the join %.3f", info.Size()/1e6, planning, encoding, share()); encoding > 1.3 || planning > 0.05 {
		t.Error("that is too much")
	}
	local, _ := encode(t, source, "out.mp4", lossless+" --height 90")
	sound := func(path string) string { return run(t, "ffmpeg", "-v", "error", "-i", path, "-vn", "-f", "md5", "-") }
	if output := s.fetch(t, stage.Output); sound(output) != sound(local) || !slices.Equal(hashes(t, output, "null"), hashes(t, local, "null")) {
		t.Error("it differs from an encode on one machine")
	}
}
