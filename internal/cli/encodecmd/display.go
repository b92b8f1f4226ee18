package encodecmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"headroom/api/v1alpha1"
	"headroom/internal/cli/setting"
	"headroom/internal/cli/show"
	"headroom/internal/encode/outcome"
	"headroom/internal/encode/transcode"
)

// display shows a run as it goes: a bar on a terminal, and a plain line now and then elsewhere.
type display struct {
	progress transcode.Progress
	status   func() transcode.Status
	// stop ends the display, and leaves the terminal clean.
	stop          func()
	quiet, dryRun bool

	mu  sync.Mutex
	out io.Writer
}

func newDisplay(stderr io.Writer, quiet, dryRun bool) *display {
	d := new(display)
	d.show(stderr, d.progress.Status, quiet, dryRun)
	return d
}

// show starts the display of a run, here or in a cluster.
func (d *display) show(stderr io.Writer, status func() transcode.Status, quiet, dryRun bool) {
	d.out, d.status, d.stop = stderr, status, func() {}
	d.progress.OnNote = func(source, note string) { d.say("note: " + source + ": " + setting.InFlags(note, source)) }
	d.quiet, d.dryRun = quiet, dryRun
	d.progress.OnResult = func(r transcode.Result) { d.ended(r, outcome.Details(r)) }
	switch file, ok := stderr.(*os.File); {
	case quiet:
	case ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb":
		d.drawBar(file)
	default:
		last := ""
		d.stop = show.Every(5*time.Second, func() {
			// A job can wait in a cluster's queue for hours.
			s := d.status()
			if line := fmt.Sprintf("%3.0f%%  %s", 100*s.Done, describeStatus(s)); line != last {
				last = line
				d.say(line)
			}
		})
	}
}

// ended says how a source went, where the summary will not.
func (d *display) ended(r transcode.Result, details v1alpha1.OutputDetails) {
	switch {
	case errors.Is(r.Err, context.Canceled):
	case r.Err != nil:
		d.say("headroom: " + r.Source + ": " + setting.InFlags(r.Err.Error(), r.Source, r.Output))
	case r.Skipped == transcode.Finished && d.status().Files > 1: // the summary counts them
	case r.Skipped != "" && (!d.quiet || d.dryRun):
		d.say("skipped: " + r.Source + ": " + setting.InFlags(r.Skipped, r.Source, r.Output))
	case !d.quiet && r.Forecast == nil && d.status().Files > 1:
		d.say(describeOutput(newOutput(r, details)))
	}
}

func (d *display) say(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fmt.Fprintln(d.out, show.Printable(line))
}

func (d *display) drawBar(terminal *os.File) {
	const steps, refresh = 1000, 250 * time.Millisecond
	bars := mpb.New(mpb.WithOutput(terminal), mpb.WithWidth(40), mpb.WithRefreshRate(refresh))
	// One step is held back: the bar must outlive the encoding, since a bitrate may need another round.
	bar := bars.New(steps+1, mpb.BarStyle(), mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Any(func(s decor.Statistics) string { return fmt.Sprintf("%3d%%", 100*s.Current/steps) })),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return describeStatus(d.status()) })))
	d.out = bars
	stopTicks := show.Every(refresh, func() { bar.SetCurrent(int64(steps * d.status().Done)) })
	d.stop = func() {
		stopTicks()
		bar.Abort(true)
		bars.Wait()
	}
}

func describeStatus(s transcode.Status) string {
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
