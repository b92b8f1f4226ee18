package queue

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"headroom/internal/serve/database"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

func TestJobsRunInTheirOrderAndAHigherOneAtOnce(t *testing.T) {
	t.Parallel()
	r := openRig(t, t.TempDir()).start()
	r.submit("long", "")
	long := r.next("long")
	second, _, last := r.submit("second", ""), r.submit("third", ""), r.submit("last\xff", resource.Normal)
	must(r.Move(t.Context(), last, "", second))(t)
	r.submit("urgent", resource.Urgent)
	r.finish(r.next("urgent"), resource.Outcome{})
	if job := r.get(long.ID); job.State != resource.Running || job.Progress.Done != 0.5 {
		t.Errorf("the long job is %+v", job)
	}
	r.finish(long, resource.Outcome{})
	for _, source := range []string{"last\xff", "second", "third"} {
		r.finish(r.next(source), resource.Outcome{SourceBytes: 10, Bytes: 4})
	}
	if got, want := must(r.Totals(t.Context()))(t), (resource.Totals{Succeeded: 5, SourceBytes: 30, Bytes: 12}); got != want || len(r.ends) != 5 {
		t.Errorf("got %+v after %d ends, want %+v", got, len(r.ends), want)
	}
}

func TestAJobIsPausedCancelledAndRetried(t *testing.T) {
	t.Parallel()
	r, ctx := openRig(t, t.TempDir()).start(), t.Context()
	id := r.submit("a", "")
	if err := r.next("a").Append([]byte("half")); err != nil {
		t.Fatal(err)
	}
	r.submit("b", "")
	if job := must(r.Pause(ctx, id))(t); job.State != resource.Queued || job.Waiting != resource.WaitsPaused {
		t.Errorf("paused, it is %+v", job)
	}
	b := r.next("b")
	r.submit("c", "")
	must(r.Resume(ctx, id))(t)
	r.finish(b, resource.Outcome{})
	again := r.next("a")
	must(r.Move(ctx, id, resource.High, ""))(t)
	if cause := context.Cause(again.ctx); len(again.Journal) != 1 || string(again.Journal[0]) != "half" || !errors.Is(cause, errReprioritized) {
		t.Errorf("the second attempt had %q, and ended by %v", again.Journal, cause)
	}
	receive(t, r.started) // a and c, in either order
	receive(t, r.started)
	if job := must(r.Cancel(ctx, id))(t); job.State != resource.Cancelled || job.Attempts != 3 || receive(t, r.discarded) != id {
		t.Errorf("cancelled, it is %+v", job)
	}
	if _, err := r.Pause(ctx, id); diag.Of(err).Code != diag.Conflict {
		t.Errorf("pausing a job that has ended: %v", err)
	}
	must(r.Retry(ctx, id))(t)
	r.finish(r.next("a"), failure(diag.EncodeFailed))
	if err := r.Delete(ctx, id); err != nil || receive(t, r.discarded) != id {
		t.Errorf("deleting it: %v", err)
	}
	if _, err := r.Get(ctx, id); diag.Of(err).Code != diag.NotFound {
		t.Errorf("after that: %v", err)
	}
}

func TestSchedulesHoldJobsBack(t *testing.T) {
	t.Parallel()
	r := openRig(t, t.TempDir()).start()
	set := func(library string, s resource.Schedule) {
		t.Helper()
		if library != server {
			must(0, r.SetSchedule(library, s))(t)
		} else {
			must(0, r.SetSettings(t.Context(), resource.Settings{Schedule: s}))(t)
		}
	}
	waits := func(id, reason string) {
		t.Helper()
		r.await(id, func(job resource.Job) bool { return job.Waiting == reason })
	}
	set("films", resource.Schedule{Hours: "22-6"})
	film := r.submitAs(Submission{Request: resource.Request{Source: "film"}, Library: "films"}).ID
	clip := r.submit("clip", "")
	r.next("clip")
	waits(film, resource.WaitsHours)

	set(server, resource.Schedule{Hours: "Sat-Sun", IdleOnly: true})
	waits(clip, resource.WaitsHours)
	urgent := r.submit("urgent", resource.Urgent)
	if got := r.next("urgent").Priority; got != resource.Urgent {
		t.Errorf("the urgent job ran as %s", got)
	}
	set(server, resource.Schedule{Paused: true})
	waits(urgent, resource.WaitsServerPaused)
	must(r.Cancel(t.Context(), urgent))(t)

	r.stop()
	r = openRig(t, r.dir)
	set("films", resource.Schedule{Hours: "9-17", IdleOnly: true})
	r.start()
	waits(film, resource.WaitsServerPaused)
	set(server, resource.Schedule{})
	if got := r.next("film").Priority; got != resource.Idle {
		t.Errorf("the film ran as %s", got)
	}
}

func TestAJobOutlivesItsServer(t *testing.T) {
	t.Parallel()
	r, killed := openRig(t, t.TempDir()).start(), t.TempDir()
	r.submit("a", "")
	first := r.next("a")
	r.submit("b", "")
	// The copy is what a kill would have left.
	must(r.db.Writer.Exec("VACUUM INTO ?", filepath.Join(killed, database.File)))(t)
	if r.stop(); !errors.Is(context.Cause(first.ctx), ErrShutdown) || len(r.ends) > 0 {
		t.Errorf("the attempt ended by %v, and %d jobs with it", context.Cause(first.ctx), len(r.ends))
	}
	for _, dir := range []string{r.dir, killed} {
		next := openRig(t, dir).start()
		next.finish(next.next("a"), resource.Outcome{})
		next.finish(next.next("b"), resource.Outcome{})
	}
}

func TestAJobThatTheServerKeepsDyingWithIsPaused(t *testing.T) {
	t.Parallel()
	r := openRig(t, t.TempDir()).start()
	id := r.submit("fatal", "")
	r.submit("behind", "")
	for life := range mostDeaths + 2 {
		dir := r.dir
		if r.next("fatal"); life != 1 { // an orderly stop starts the count anew
			dir = t.TempDir()
			must(r.db.Writer.Exec("VACUUM INTO ?", filepath.Join(dir, database.File)))(t)
		}
		r.stop()
		r = openRig(t, dir).start()
	}
	r.finish(r.next("behind"), resource.Outcome{})
	if job := r.get(id); job.Waiting != resource.WaitsPaused || job.Error == nil || !strings.Contains(job.Error.Message, "5 times in a row") {
		t.Errorf("it is %+v", job)
	}
	must(r.Resume(t.Context(), id))(t)
	r.finish(r.next("fatal"), resource.Outcome{})
}

func TestAnOutageIsWaitedOutWhileOthersRun(t *testing.T) {
	t.Parallel()
	r := openRig(t, t.TempDir()).start()
	id := r.submit("remote", "")
	r.next("remote").end <- failure(diag.StorageUnavailable)
	second := r.next("remote")
	r.submit("local", "")
	second.end <- failure(diag.StorageUnavailable)
	r.finish(r.next("local"), resource.Outcome{})
	if job := r.get(id); job.Waiting == resource.WaitsRetry { // unless this machine has stood still
		must(r.Retry(t.Context(), id))(t)
	}
	if r.finish(r.next("remote"), resource.Outcome{}); r.get(id).Error != nil || len(r.ends) != 2 {
		t.Errorf("got %+v, after %d ends", r.get(id), len(r.ends))
	}
}

func TestAKeyMakesOneJob(t *testing.T) {
	t.Parallel()
	r := openRig(t, t.TempDir())
	keyed := func(key, recipe string) Submission {
		return Submission{Request: resource.Request{Source: "a", IdempotencyKey: key, Recipe: resource.Recipe{RawMessage: []byte(recipe)}}}
	}
	first := r.submitAs(keyed("k", `{"use": "web", "poster": true}`))
	jobs, fresh, err := r.Submit(t.Context(), keyed("k", `{"poster":true,"use":"web"}`))
	if err != nil || fresh || jobs[0].ID != first.ID {
		t.Errorf("got %+v, %t, %v", jobs, fresh, err)
	}
	if _, _, err = r.Submit(t.Context(), keyed("new", `"web"`), keyed("k", `"web"`)); err == nil || diag.Of(err).Code != diag.Conflict {
		t.Errorf("another request with the key: %v", err)
	}
	if queued := must(r.Totals(t.Context()))(t).Queued; queued != 1 {
		t.Errorf("%d jobs are queued", queued)
	}
}

func TestSecretsReachOnlyTheRunner(t *testing.T) {
	t.Parallel()
	const source = "https://127.0.0.1/Été.mp4?signature=hunter2"
	r := openRig(t, t.TempDir()).start()
	job := r.submitAs(Submission{Request: resource.Request{
		Source: source, Webhook: "https://127.0.0.1/hook/hunter2", Recipe: resource.Recipe{RawMessage: []byte(`{"video": {"logo": "` + source + `"}}`)},
	}})
	r.next(source)
	if shown := job.Source + job.Webhook + string(job.Recipe.RawMessage); strings.Contains(shown, "hunter2") {
		t.Errorf("a job shows %s", shown)
	}
	for search, want := range map[string]int{"hunter2": 0, "MP4 e\u0301TÉ": 1, "%": 0, "1*mp4": 0, "m?4": 0, "[m]p4": 0, "mp4?***": 1, "' OR 1 --": 0} {
		if jobs, _, err := r.List(t.Context(), Filter{Search: search}); err != nil || len(jobs) != want {
			t.Errorf("%q finds %d jobs (%v)", search, len(jobs), err)
		}
	}
}
