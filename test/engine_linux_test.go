package test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/cpuset"

	engine "headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/machine/pool"
	"headroom/internal/text/diag"
	"headroom/internal/video/recipe"
)

// The long job's encoders wait for a file that is made only once the urgent job has ended. So that can have ended only on their CPUs.
func TestOneEngineServesJobsByPriority(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	dir, apart, allowed := t.TempDir(), t.TempDir(), pool.Allowed().List()
	cpus, film, short := cpuset.New(allowed[:min(2, len(allowed))]...), clip(t, "ntsc-film.mp4"), clip(t, "edit-list.mp4")
	spec := func(source, below, name string, video recipe.Video, threads int, priority pool.Priority) job.Spec {
		return job.Spec{
			Recipe: recipe.Recipe{Video: video, Chunk: 2 * time.Second}, Files: job.Files{Sources: []string{source}, Output: filepath.Join(below, name)},
			Resources: job.Resources{CPUs: cpus, Threads: threads, Priority: priority},
		}
	}
	long := func(below string) job.Spec {
		return spec(film, below, "long/a.mp4", recipe.Video{Preset: "veryfast"}, 1, 0)
	}
	urgent := func(below string) job.Spec {
		return spec(short, below, "urgent/b.mkv", recipe.Video{Codec: "hevc", Preset: "ultrafast", Height: 64}, cpus.Size(), 1)
	}
	third := func(below string) job.Spec {
		return spec(film, below, "third/c.webm", recipe.Video{Preset: "8", Height: 48}, 1, 0)
	}

	ffmpeg := write(t, "ffmpeg", fmt.Appendf(nil, `#!/bin/sh
case "$*" in *'[f=nut]file:%[1]s/long/'*) echo $$ >>%[1]s/started; until [ -e %[1]s/open ]; do sleep 0.05 >/dev/null 2>&1; done ;; esac
exec ffmpeg "$@"
`, dir))
	run(t, "chmod", "+x", ffmpeg)
	started := func() []string { text, _ := os.ReadFile(dir + "/started"); return strings.Fields(string(text)) }
	e := newEngine(t, ffmpeg)
	var stages []engine.Stage
	longRun := e.Submit(t.Context(), long(dir), func(event engine.Event) {
		if event.Kind == engine.Entered {
			stages = append(stages, event.Stage)
		}
	})
	await(t, "the long job to hold every CPU", func() bool { return len(started()) == cpus.Size() })
	first := started()

	queued := make(chan struct{})
	thirdRun := e.Submit(t.Context(), third(dir), func(event engine.Event) {
		if event.Stage == engine.EncodeStage {
			close(queued)
		}
	})
	<-queued
	if r := only(t, e.Submit(t.Context(), urgent(dir), nil)); !r.Made() {
		t.Fatalf("the urgent job came to %+v", r)
	}
	for _, pid := range first {
		if _, err := os.Stat("/proc/" + pid); err == nil {
			t.Errorf("the long job's encoder %s did not give way", pid)
		}
	}
	thirdRun.Cancel()
	if r := only(t, thirdRun); r.Err == nil || diag.Of(r.Err).Code != diag.Cancelled || r.Reused != 0 {
		t.Errorf("the cancelled job came to %+v", r)
	}
	if left, _ := os.ReadDir(dir + "/third"); len(left) > 0 {
		t.Errorf("the cancelled job, which never had a turn, left %v", left)
	}
	succeed(t, os.WriteFile(dir+"/open", nil, 0o666))
	if r := only(t, longRun); !r.Made() || len(r.Notes) > 0 || fmt.Sprint(stages) != "[plan encode join verify publish]" {
		t.Fatalf("the long job went through %v, and came to %+v", stages, r)
	}

	only(t, e.Submit(t.Context(), third(dir), nil))
	for _, made := range []func(string) job.Spec{long, urgent, third} {
		alone := only(t, newEngine(t, "").Submit(t.Context(), made(apart), nil))
		if !bytes.Equal(read(t, made(dir).Output), read(t, alone.Output)) {
			t.Errorf("%s differs from that of a run by itself", made(dir).Output)
		}
	}
}

// Every process of a job keeps to its CPUs, and the engine's own process does not.
func TestAJobsCPUsAreItsOwn(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	dir, before := t.TempDir(), pool.Allowed()
	last := slices.Max(before.List())
	ffmpeg := write(t, "ffmpeg", fmt.Appendf(nil, `#!/bin/sh
case "$*" in *%[1]s*) grep Cpus_allowed_list /proc/$$/status | cut -f2 >>%[1]s/seen ;; esac
exec ffmpeg "$@"
`, dir))
	run(t, "chmod", "+x", ffmpeg)
	r := only(t, newEngine(t, ffmpeg).Submit(t.Context(), job.Spec{
		Recipe:    recipe.Recipe{Video: recipe.Video{Preset: "ultrafast", Height: 32}},
		Files:     job.Files{Sources: []string{clip(t, "ntsc-film.mp4")}, Output: dir + "/a.mkv"},
		Resources: job.Resources{CPUs: cpuset.New(last)},
	}, nil))
	seen := strings.Split(strings.TrimSpace(string(read(t, dir+"/seen"))), "\n")
	if !r.Made() || len(seen) < 2 || !slices.Equal(slices.Compact(seen), []string{fmt.Sprint(last)}) || !pool.Allowed().Equals(before) {
		t.Errorf("%v; the encoder and the join had the CPUs %q, and this process has %s", r.Err, seen, pool.Allowed())
	}
}
