//go:build unix

package watch_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"headroom/internal/serve"
	"headroom/internal/serve/resource"
	"headroom/test/servetest"
)

func TestALibraryGivesWhatAJobForItsFolderDoesAndThenRests(t *testing.T) {
	tools := wrap(t)
	r := start(t, tools.use)
	r.video("in/film.avi", "in/Film.mp4", "in/caf\xe9/e1.mp4", "in/extras/x.mp4", "in/.old/y.mp4", "in/@eaDir/z.mp4")
	r.Clip("in/tall.mp4", "-t", "0.1", "-s", "128x96")
	for _, name := range []string{"film.avi.xmp", "caf\xe9/e1.srt", "caf\xe9/e1-poster.jpg", "extras/x.srt"} {
		r.put("in/"+name, []byte(name))
	}
	r.must(os.Symlink(t.TempDir(), r.at("in/outside.mp4")), os.Symlink("extras", r.at("in/more")))
	s := mirror()
	s.Recipe = text(quick + "poster: true\nrules:\n- {match: {path: extras}, skip: true}\n- {match: {height: 96}, skip: true}")
	r.create(s)
	r.becomes(".old skipped ignored", "caf\uFFFDE9/e1.mp4 done", "extras/x.mp4 skipped excluded", "film.avi done", "Film.mp4 done",
		"more skipped ignored", "outside.mp4 skipped ignored", "tall.mp4 skipped excluded")
	r.hasJobs(3)
	if whole := r.Await(r.Submit(resource.Request{Source: "in", Output: "whole/", Recipe: s.Recipe}).ID); whole.Made != 3 || r.status().Bytes != whole.Bytes {
		t.Fatalf("the library has made %d bytes, and the folder's job %+v", r.status().Bytes, whole.Outcome)
	}
	want := []string{"Film.mp4-poster.jpg", "Film.mp4.mkv", "caf\xe9/e1-poster.jpg", "caf\xe9/e1.mkv", "caf\xe9/e1.srt", "film.avi-poster.jpg", "film.avi.mkv", "film.avi.mkv.xmp"}
	r.holds("whole", want...)
	r.holds("out", want...)
	if poster, _ := os.ReadFile(r.at("out/caf\xe9/e1-poster.jpg")); string(poster) != "caf\xe9/e1-poster.jpg" {
		t.Error("a poster has taken the place of the library's own")
	}

	probes, before := tools.probes(), r.files()
	r.Server = r.Restart()
	r.scan()
	stored := func() []byte {
		log, _ := os.ReadFile(filepath.Join(r.Options.Data, "headroom.db-wal"))
		return log
	}
	servetest.Until(t, "a scan that writes nothing", func() bool { // the queue may still be tidying up
		written := stored()
		r.scan()
		return bytes.Equal(stored(), written)
	})
	if scan := r.status().LastScan; scan.Files != 12 || scan.Changed != 0 || probes == 0 || tools.probes() != probes {
		t.Errorf("a rescan gave %+v, and ran ffprobe %d times after %d", scan, tools.probes()-probes, probes)
	}
	if after := r.files(); !slices.EqualFunc(before, after, func(a, b resource.LibraryFile) bool { return a.State == b.State && a.Job == b.Job }) {
		t.Errorf("the files were %+v, and are %+v", before, after)
	}
	r.hasJobs(4)
}

func TestEventsTellOfNewAndMovedFolders(t *testing.T) {
	r := start(t)
	s := mirror()
	s.Paused = true
	r.create(s)
	r.until("the watches", func(s resource.LibraryStatus) bool { return s.Watching && s.LastScan != nil })
	r.video("in/new/deep/a.mp4", "away/season/deep/b.mp4")
	r.must(os.Rename(r.at("away/season"), r.at("in/season")))
	r.becomes("new/deep/a.mp4 waiting", "season/deep/b.mp4 waiting")
	r.must(os.Rename(r.at("in/season"), r.at("in/new/renamed")))
	r.becomes("new/deep/a.mp4 waiting", "new/renamed/deep/b.mp4 waiting")
	r.video("in/new/renamed/deep/c.mp4")
	r.must(os.RemoveAll(r.at("in/new/deep")))
	r.becomes("new/renamed/deep/b.mp4 waiting", "new/renamed/deep/c.mp4 waiting")
	r.hasJobs(0)
}

func TestScansFindWhatSendsNoEvent(t *testing.T) {
	r := start(t)
	r.put("in/a.mp4", []byte("a"))
	r.must(os.Link(r.at("in/a.mp4"), r.at("other name")))
	s := mirror()
	s.Paused, s.ScanSeconds = true, 1
	r.create(s)
	r.becomes("a.mp4 waiting")
	r.must(os.WriteFile(r.at("other name"), []byte("longer"), 0o666))
	servetest.Until(t, "the new size", func() bool { return r.files()[0].Size == 6 })
}

func TestACopyThatKeepsItsSizeAndTimeIsStillSeenToChange(t *testing.T) {
	r := start(t)
	old := time.Now().Add(-24 * time.Hour)
	write := func(content string) {
		r.must(os.WriteFile(r.at("in/a.mp4"), []byte(content), 0o666), os.Chtimes(r.at("in/a.mp4"), old, old))
	}
	write("\x00\x00\x00\x00")
	s := mirror()
	s.SettleSeconds = new(3600.0)
	r.create(s)
	r.becomes("a.mp4 settling")
	first := *r.files()[0].Due
	servetest.Until(t, "its settling to start again", func() bool {
		write("ab\x00\x00")
		r.scan()
		return r.files()[0].Due.After(first)
	})
	s.Paused, s.SettleSeconds = true, new(0.0)
	r.call(http.MethodPut, "", s, nil)
	r.becomes("a.mp4 waiting")
	r.hasJobs(0)
}

func TestAFileThatChangesIsTakenAgain(t *testing.T) {
	r := start(t)
	r.video("in/a.mp4")
	s := mirror()
	s.SettleSeconds = new(0.1)
	r.create(s)
	r.becomes("a.mp4 done")
	first := r.files()[0]
	r.must(os.Rename(r.Clip("longer.mp4"), r.at("in/a.mp4")))
	r.becomes("a.mp4 failed output-exists")
	s.Overwrite = true
	r.call(http.MethodPut, "", s, nil)
	r.becomes("a.mp4 done")
	if second := r.files()[0]; second.Bytes <= first.Bytes || r.status().SourceBytes != second.Size {
		t.Errorf("it was %+v, and is %+v", first, second)
	}
	r.put("other/a.mkv", []byte("another's"))
	s.Output, s.Overwrite = "other", false
	r.call(http.MethodPut, "", s, nil)
	r.becomes("a.mp4 failed output-exists")
	r.hasJobs(2)
}

func TestReplacementsAreNotTakenForNewFiles(t *testing.T) {
	r := start(t)
	size := int64(len(r.video("in/a.avi", "in/b.mkv", "in/linked/c.avi")))
	r.must(os.Mkdir(r.at("in/.favourites"), 0o777), os.Symlink("../linked/c.avi", r.at("in/.favourites/c.avi")))
	for _, name := range []string{"in/a.avi", "in/b.mkv"} { // the engine waits until a source is three seconds old
		r.must(os.Chtimes(r.at(name), time.Time{}, time.Now().Add(-time.Hour)))
	}
	s := mirror()
	s.Output, s.Replace, s.Overwrite, s.Recipe = "", true, true, text(quick+"poster: true")
	r.create(s)
	done := []string{".favourites skipped ignored", "a.mkv done", "b.mkv done", "linked/c.avi skipped not-replaceable"}
	r.becomes(done...)
	r.scan()
	r.becomes(done...)
	r.scan("?force=true")
	r.becomes(done...)
	r.holds("in", ".favourites/c.avi", "a-poster.jpg", "a.mkv", "b-poster.jpg", "b.mkv", "linked/c.avi")
	if got, files := r.status(), r.files(); got.SourceBytes != 2*size || got.Bytes != files[1].Size+files[2].Size || got.Bytes >= size {
		t.Errorf("two files of %d bytes have become %+v, and the status is %+v", size, files, got)
	}
	r.hasJobs(2)
}

func TestARunningJobSparesAFileThatNewRulesDo(t *testing.T) {
	const spare = quick + "rules: [{match: {path: a.avi}, skip: true}]"
	for name, change := range map[string]func(*rig, resource.LibrarySettings){
		"in its file": func(r *rig, _ resource.LibrarySettings) { r.put("rules.yaml", []byte(spare)) },
		"in its settings": func(r *rig, s resource.LibrarySettings) {
			s.Recipe = text(spare)
			r.call(http.MethodPut, "", s, nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			tools := wrap(t)
			r := start(t, tools.use)
			r.video("in/a.avi")
			r.put("rules.yaml", []byte(quick))
			s := mirror()
			s.Output, s.Replace, s.Recipe = "", true, text("rules.yaml")
			r.must(tools.shut())
			r.create(s)
			r.becomes("a.avi queued")
			job := r.files()[0].Job
			servetest.Until(t, "it to run", func() bool { return r.Job(job).State == resource.Running })
			change(r, s)
			servetest.Until(t, "it to stop", func() bool { got := r.Job(job); return got.State != resource.Running || got.Attempts > 1 })
			r.must(tools.open())
			r.becomes("a.avi skipped excluded")
			r.holds("in", "a.avi")
		})
	}
}

func TestAnInboxThatItsJobsEmptyStaysAvailable(t *testing.T) {
	r := start(t)
	size := int64(len(r.video("in/a.avi")))
	r.must(os.Chtimes(r.at("in/a.avi"), time.Time{}, time.Now().Add(-time.Hour)))
	s := mirror()
	s.Replace = true
	r.create(s)
	r.until("its job", func(s resource.LibraryStatus) bool { return s.Files.Done == 1 })
	r.holds("out", "a.mkv")
	r.must(os.Remove(r.at("out/a.mkv")))
	if got := r.scan(); !got.Available || got.SourceBytes != size || len(r.files()) != 0 {
		t.Errorf("the status is %+v", got)
	}
}

func TestNeitherItsDestinationNorTheServersDataIsPartOfIt(t *testing.T) {
	r := start(t, func(o *serve.Options) { o.Data = filepath.Join(o.Roots[0], "in", "data") })
	r.video("in/a.mp4")
	s := mirror()
	s.Output = "in/small"
	r.create(s)
	r.becomes("a.mp4 done")
	if got := r.scan(); got.LastScan.Files != 1 {
		t.Errorf("a scan saw %d files", got.LastScan.Files)
	}
	r.holds("in/small", "a.mkv")
	r.hasJobs(1)
}

func TestRulesFollowTheClockAndTheirFile(t *testing.T) {
	r := start(t)
	r.video("in/a.mp4", "in/b.mp4")
	r.must(os.Chtimes(r.at("in/a.mp4"), time.Time{}, time.Now().Add(time.Second-time.Hour)))
	r.put("rules.yaml", []byte(quick+"rules: [{match: {age: {under: 1h}}, skip: true}]"))
	s := mirror()
	s.Recipe = text("rules.yaml")
	r.create(s)
	r.becomes("a.mp4 done", "b.mp4 skipped excluded")
	if b := r.files()[1]; b.Due == nil || b.Due.Sub(b.Modified).Round(time.Second) != time.Hour {
		t.Errorf("it is not due in an hour: %+v", b)
	}
	r.put("rules.yaml", []byte("video: {crf: many}"))
	if got := r.until("a problem", func(s resource.LibraryStatus) bool { return !s.Available }); !strings.Contains(got.Problem.Message, "line 1") {
		t.Errorf("the problem is %+v", got.Problem)
	}
	r.put("rules.yaml", []byte(strings.Replace(quick, "35", "40", 1)))
	r.becomes("a.mp4 done output-exists", "b.mp4 done")
	r.hasJobs(2)
}

func TestFailedAndCancelledFilesWaitForARetry(t *testing.T) {
	tools := wrap(t)
	r := start(t, tools.use)
	r.put("in/bad.mp4", []byte("no video"))
	r.create(mirror())
	r.becomes("bad.mp4 failed source-unreadable")
	r.must(tools.shut())
	r.video("in/good.mp4")
	r.becomes("bad.mp4 failed source-unreadable", "good.mp4 queued")
	job := r.files()[1].Job
	r.Do(http.MethodPost, "/v1/jobs/"+job+"/cancel", nil, nil)
	stopped := []string{"bad.mp4 failed source-unreadable", "good.mp4 cancelled cancelled"}
	r.becomes(stopped...)
	r.must(os.Chmod(r.at("in/good.mp4"), 0o600))
	r.Server = r.Restart()
	r.scan()
	r.becomes(stopped...)
	r.hasJobs(2)

	r.Do(http.MethodPost, "/v1/jobs/"+job+"/retry", nil, nil)
	r.becomes("bad.mp4 failed source-unreadable", "good.mp4 queued")
	r.must(tools.open())
	r.becomes("bad.mp4 failed source-unreadable", "good.mp4 done")
	r.call(http.MethodPost, "/retry", nil, nil)
	r.becomes("bad.mp4 failed source-unreadable", "good.mp4 done")
	r.must(os.Remove(r.at("out/good.mkv")))
	r.call(http.MethodPost, "/retry", resource.LibraryRetry{Paths: []string{"good.mp4"}}, nil)
	r.becomes("bad.mp4 failed source-unreadable", "good.mp4 done")
	r.holds("out", "good.mkv")
	r.hasJobs(4)
}

func TestFewJobsAreQueuedAtATimeAndGoWithTheLibrary(t *testing.T) {
	tools := wrap(t)
	r := start(t, tools.use, func(o *serve.Options) { o.Jobs = 2 })
	r.must(tools.shut())
	for i := range 30 {
		r.video(fmt.Sprintf("in/%d.mp4", i))
	}
	s := mirror()
	r.create(s)
	full := func(s resource.LibraryStatus) bool {
		return !s.Scanning && s.Files == resource.FileCounts{Total: 30, Queued: 10, Waiting: 20}
	}
	r.until("ten jobs", full)
	r.Server = r.Restart()
	s.Priority = resource.High
	r.call(http.MethodPut, "", s, nil)
	r.until("the same jobs", full)
	r.hasJobs(10)
	r.call(http.MethodDelete, "", nil, nil)
	for _, job := range r.jobs() {
		if job.State != resource.Cancelled || job.Priority != resource.High || job.Library != r.id {
			t.Errorf("a job is left as %+v", job)
		}
	}
	servetest.Until(t, "the chunks to go", func() bool {
		left, _ := os.ReadDir(r.at("out"))
		return len(left) == 0
	})
	r.hasJobs(10)
	if err := r.Try(http.MethodGet, "/v1/libraries/"+r.id, nil, nil); len(r.tree("in")) != 30 || !refused(err, "404 not-found") {
		t.Errorf("%d files are left, and the library gives %v", len(r.tree("in")), err)
	}
}

func refused(err error, start string) bool {
	return errors.As(err, new(*servetest.Refusal)) && strings.HasPrefix(err.Error(), start)
}

func TestFilesComeInPages(t *testing.T) {
	r := start(t)
	for i := range 1100 { // a folder's rows are read and written in parts
		r.must(os.WriteFile(r.at(fmt.Sprintf("in/%s %04d.mp4", []string{"Été", "winter"}[i%2], i)), nil, 0o666))
	}
	s := mirror()
	s.Paused, s.Recipe = true, text("rules: [{match: {path: '*7.mp4'}, skip: true}]")
	r.create(s)
	r.until("the scan", func(s resource.LibraryStatus) bool { return s.LastScan != nil })
	r.must(os.Remove(r.at("in/winter 0999.mp4")), os.Remove(r.at("in/Été 0000.mp4")), os.WriteFile(r.at("in/winter 0999b.mp4"), nil, 0o666))
	r.scan()
	for query, want := range map[string]int{"": 1099, "state=skipped": 110, "state=waiting,done&search=" + url.QueryEscape("ÉTÉ 010"): 7, "search=%25": 0} {
		var paths []string
		for cursor, more := "", true; more; more = cursor != "" {
			var page resource.LibraryFiles
			r.call(http.MethodGet, "/files?limit=100&"+query+cursor, nil, &page)
			for _, f := range page.Files {
				paths = append(paths, strings.ToLower(f.Path))
			}
			if cursor = ""; page.Next != "" {
				cursor = "&cursor=" + page.Next
			}
		}
		if len(slices.Compact(slices.Clone(paths))) != want || len(paths) != want || !slices.IsSorted(paths) {
			t.Errorf("%q gives %d files, want %d in order", query, len(paths), want)
		}
	}
}

func TestLibrariesThatCannotWorkAreRefused(t *testing.T) {
	r := start(t)
	r.put("in/sub/note", nil)
	r.put("apart/note", nil)
	r.must(os.Symlink("in", r.at("alias")))
	r.create(resource.LibrarySettings{Source: "in", Output: "out"})
	r.create(resource.LibrarySettings{Source: "out", Output: "last"})
	r.create(resource.LibrarySettings{Source: "in", Output: "web"})
	for body, want := range map[string]string{
		`"source":"last","output":"in/sub/again"`:                                  "conflict: `output` feeds the library",
		`"source":"last","output":"alias"`:                                         "conflict: `output` feeds the library",
		`"source":"alias/sub","replace":true`:                                      "conflict: `source` shares files",
		`"source":"in/sub","output":"out/sub"`:                                     "conflict: `output` and `source` both",
		`"source":"apart"`:                                                         "invalid-request: no `output`",
		`"source":"apart","output":"apart"`:                                        "invalid-request: `output` is the source's own",
		`"source":"apart","output":"../x"`:                                         "outside-roots: `output`",
		`"source":"/","output":"x"`:                                                "outside-roots: `source`",
		`"source":"none","output":"x"`:                                             "source-not-found: `source`",
		`"source":"apart/note","output":"x"`:                                       "invalid-request: `source`",
		`"source":"apart","output":"apart/note/x"`:                                 "output-unwritable: `output`",
		`"source":"apart","output":"x","hours":"soon"`:                             "invalid-request: `hours`",
		`"source":"apart","output":"x","recipeFile":"none.yaml"`:                   "invalid-recipe: `recipeFile`",
		`"source":"apart","output":"x","recipe":"web","recipeFile":"a.yaml"`:       "invalid-request: `recipeFile`",
		`"source":"apart","output":"x","recipe":"web","container":"webm"`:          "invalid-recipe",
		`"source":"apart","replace":true,"recipe":"outputs: [{}, {name: a.webm}]"`: "invalid-request: `replace` swaps",
	} {
		if err := r.Try(http.MethodPost, "/v1/libraries", "{"+body+"}", nil); !refused(err, "4") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
	}
	var list resource.LibraryList
	r.Do(http.MethodGet, "/v1/libraries", nil, &list)
	if _, err := os.Stat(r.at("x")); err == nil || len(list.Libraries) != 3 {
		t.Errorf("a refused library has made its destination, or is among %+v", list)
	}
}

func TestAFolderThatIsSuddenlyEmptyIsNotForgotten(t *testing.T) {
	r := start(t)
	r.video("in/a.mp4")
	r.create(mirror())
	r.becomes("a.mp4 done")
	for dir, want := range map[string]string{"in": "`source` %s is suddenly empty", "out": "`output` %s is now another folder"} {
		r.must(os.Rename(r.at(dir), r.at("away")), os.Mkdir(r.at(dir), 0o777))
		if got := r.scan(); got.Available || !strings.HasPrefix(got.Problem.Message, fmt.Sprintf(want, r.at(dir))) || got.Files.Done != 1 {
			t.Errorf("without %s, the status is %+v, with %+v", dir, got, got.Problem)
		}
		r.must(os.Remove(r.at(dir)), os.Rename(r.at("away"), r.at(dir)))
		if got := r.scan(); !got.Available {
			t.Errorf("with %s back, the problem is %+v", dir, got.Problem)
		}
		r.becomes("a.mp4 done")
	}
	r.must(os.Remove(r.at("in/a.mp4")))
	if got := r.scan("?force=true"); !got.Available || got.Files.Total != 0 {
		t.Errorf("after a forced scan, the status is %+v", got)
	}
	r.holds("out", "a.mkv")
	r.hasJobs(1)
}
