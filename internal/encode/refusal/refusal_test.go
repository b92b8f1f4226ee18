package refusal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"testing"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/job"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
	"headroom/internal/video/loss"
)

var noVideo = job.Refuse(diag.SourceUnreadable, errors.New("not a video: it is text"))

func TestOnlyWhatTheFileAndTheRecipeCauseIsLasting(t *testing.T) {
	for _, err := range []error{
		noVideo, diag.Errorf(diag.SourceDamaged, "it is damaged at 0:01"), diag.Errorf(diag.WouldLose, "it would lose a track"),
		job.Refuse(diag.SourceUnsupported, &ffmpeg.Error{Program: "ffmpeg", Words: "Invalid data found when processing input"}),
	} {
		if !Lasting(err) {
			t.Errorf("%v is not lasting", err)
		}
	}
	// Planning gives its code to whatever goes wrong in it.
	for _, err := range []error{
		nil, job.ErrFinished, context.Canceled, context.DeadlineExceeded, store.ErrLocked, bucket.ErrUnavailable,
		diag.Errorf(diag.DiskFull, "no room"), diag.Errorf(diag.FFmpegUnusable, "no GPU"), files.Taken("a.mp4"),
		diag.Errorf(diag.InvalidRecipe, "libx264 rejects `recipe.video.params`"), diag.Errorf(diag.InvalidRecipe, "`recipe.video.logo` is no image"),
		fmt.Errorf("cannot read it: %w", syscall.EACCES), &fs.PathError{Op: "write", Path: "plan.json", Err: fs.ErrClosed},
		&ffmpeg.Error{Cause: ffmpeg.Hung}, &ffmpeg.Error{Cause: ffmpeg.OutOfMemory}, &ffmpeg.Error{Cause: ffmpeg.Crashed},
		errors.New("not a video that ffmpeg can read (Input/output error)"), errors.New("not a video that ffmpeg can read (signal: killed)"),
	} {
		if Lasting(job.Refuse(diag.SourceUnsupported, err)) {
			t.Errorf("%v is lasting", err)
		}
	}
}

func TestARefusalHoldsUntilItsTermsChange(t *testing.T) {
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(variable, t.TempDir())
	}
	type attempt struct {
		source           files.File
		output, programs string
		job.Spec
	}
	first := attempt{source: files.File{Name: "a.avi"}, output: "a.mkv"}
	memo := func(a attempt) Memo { return For(a.source, a.output, a.Spec, a.programs) }
	memo(first).Settle(noVideo)
	for name, change := range map[string]func(*attempt){
		"nothing": func(a *attempt) { a.Workers, a.RetryRefused = 2, true },
		"size":    func(a *attempt) { a.source.Identity.Size++ }, "time": func(a *attempt) { a.source.Identity.Revision = "1" },
		"content": func(a *attempt) { a.source.Identity.Sample = "1" }, "container": func(a *attempt) { a.output = "a.mp4" },
		"recipe": func(a *attempt) { a.Recipe.Video.ToneMap = true }, "subtitles": func(a *attempt) { a.Recipe.Contents = "1" },
		"damage": func(a *attempt) { a.KeepDamaged = true }, "force": func(a *attempt) { a.Force = true },
		"losses": func(a *attempt) { a.AcceptLosses = loss.Accepted{loss.Damage} }, "programs": func(a *attempt) { a.programs = "2" },
	} {
		next := first
		change(&next)
		if record, holds := memo(next).Recall(); holds != (name == "nothing") || holds && record.Cause != diag.Of(noVideo) {
			t.Errorf("after a change of %s, %+v holds: %t", name, record, holds)
		}
	}
	if err := os.Truncate(memo(first).path, 60); err != nil {
		t.Fatal(err)
	} else if _, holds := memo(first).Recall(); holds {
		t.Error("a record that is cut short holds")
	}
	memo(first).Settle(noVideo)
	memo(first).Settle(nil)
	if _, holds := memo(first).Recall(); holds {
		t.Error("it holds after a success")
	}
}
