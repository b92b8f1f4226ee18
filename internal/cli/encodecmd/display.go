package encodecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"headroom/internal/cli/setting"
	"headroom/internal/cli/show"
	"headroom/internal/encode"
	"headroom/internal/encode/progress"
	"headroom/internal/text/diag"
)

// display shows a job's events: with a bar on a terminal, with a plain line now and then elsewhere, or as lines of JSON.
type display struct {
	quiet, dryRun bool
	out           io.Writer
	// events is set for --progress json.
	events io.Writer
	// progress shows a status at most once in an interval. stop leaves the terminal clean.
	progress func(progress.Status)
	interval time.Duration
	shown    time.Time
	stop     func()
}

func newDisplay(cmd *cobra.Command, p show.Printer, quiet, dryRun bool) *display {
	d := &display{quiet: quiet || p.Lines, dryRun: dryRun, out: cmd.ErrOrStderr(), progress: func(progress.Status) {}, shown: time.Now(), stop: func() {}}
	switch file, ok := d.out.(*os.File); {
	case p.Lines:
		d.events, d.interval = cmd.OutOrStdout(), time.Second
		d.progress = func(s progress.Status) { d.emit(event{Event: "progress", Progress: newProgress(s)}) }
	case quiet:
	case ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb":
		d.drawBar(file)
	default:
		last := ""
		d.interval, d.progress = 5*time.Second, func(s progress.Status) {
			// A job can wait in a cluster's queue for hours.
			if line := fmt.Sprintf("%3.0f%%  %s", 100*s.Done, describeStatus(s)); line != last {
				last = line
				d.say(line)
			}
		}
	}
	return d
}

// listen is given one event at a time.
func (d *display) listen(e encode.Event) {
	if d.events != nil && e.Kind != encode.Progress {
		d.emit(newEvent(e))
	}
	switch message := setting.InFlags(e.Note.Message, e.Source); {
	case e.Kind == encode.Progress && time.Since(d.shown) >= d.interval:
		d.shown = time.Now()
		d.progress(e.Status)
	case e.Kind == encode.Noted && e.Source == "":
		d.say("note: " + message)
	case e.Kind == encode.Noted:
		d.say("note: " + cmp.Or(e.Output, e.Source) + ": " + message)
	case e.Kind == encode.Ended:
		d.ended(*e.Result, e.Status.Files > 1)
	case e.Kind == encode.Waiting:
		d.say("waiting: " + message)
	case e.Kind == encode.Moving && !d.quiet:
		d.say(e.Note.Message)
	}
}

// ended says how a source went, where the summary will not.
func (d *display) ended(r encode.Result, several bool) {
	switch {
	case errors.Is(r.Err, context.Canceled):
	case r.Err != nil:
		d.say("headroom: " + subject(r) + ": " + newFailure(r).Error)
	case r.Skipped.Code == diag.Finished && several && r.Details.Previews == nil: // the summary counts them
	case r.Skipped.Code == diag.Excluded && (several || d.dryRun): // and a dry run lists these
	case !r.Made() && (!d.quiet || d.dryRun):
		d.say("skipped: " + subject(r) + ": " + newSkipped(r).Reason)
	case !d.quiet && r.Forecast == nil && several:
		d.say(describeOutput(newOutput(r)))
	}
}

// subject names a source, and which of its outputs is meant.
func subject(r encode.Result) string {
	if r.OneOfSeveral {
		return r.Source + " -> " + r.Output
	}
	return r.Source
}

func (d *display) say(line string) { fmt.Fprintln(d.out, show.Printable(line)) }

func (d *display) emit(e event) {
	_ = show.JSONLine(d.events, e) // the command ends with any error of standard output
}

func (d *display) drawBar(terminal *os.File) {
	const steps = 1000
	var text atomic.Value
	text.Store(describeStatus(progress.Status{}))
	bars := mpb.New(mpb.WithOutput(terminal), mpb.WithWidth(40), mpb.WithRefreshRate(250*time.Millisecond))
	// One step is held back: the bar must outlive the encoding, since a bitrate may need another round.
	bar := bars.New(steps+1, mpb.BarStyle(), mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Any(func(s decor.Statistics) string { return fmt.Sprintf("%3d%%", 100*s.Current/steps) })),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return text.Load().(string) })))
	d.out, d.progress = bars, func(s progress.Status) {
		text.Store(describeStatus(s))
		bar.SetCurrent(int64(steps * s.Done))
	}
	d.stop = func() {
		bar.Abort(true)
		bars.Wait()
	}
}

func describeStatus(s progress.Status) string {
	text := "starting"
	switch {
	case s.Again && s.FPS == 0:
		text = "encoding chunks again"
	case s.Again:
		text = fmt.Sprintf("encoding chunks again, %s left", s.Left.Round(time.Second))
	case s.Done >= 0.9999:
		text = "joining and checking"
	case s.FPS > 0:
		text = fmt.Sprintf("%s fps, %s left", show.Rate(s.FPS), s.Left.Round(time.Second))
	}
	if s.Files > 1 {
		text += fmt.Sprintf(", %d of %d files", s.Ended, s.Files)
	}
	return text
}
