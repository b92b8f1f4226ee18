// Package tune finds the workers, threads and chunk length that suit a machine and a recipe.
//
// Every trial is the whole program encoding one sample, and the trials of a round take turns
// (experiment.Round). What is compared is each one's speed over that of the usual choice in the same round.
package tune

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"headroom/internal/encode"
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/job"
	"headroom/internal/lab/experiment"
	"headroom/internal/lab/profile"
	"headroom/internal/lab/stats"
	"headroom/internal/machine/host"
	"headroom/internal/machine/placement"
	"headroom/internal/text/diag"
)

// Tuner is one run of tune.
type Tuner struct {
	// Request has the recipe and the CPUs, and at most one source. Flags say the same to "headroom encode".
	Request job.Spec
	Engine  encode.Options
	Flags   []string
	// Headroom is the program.
	Headroom string
	// Budget bounds the whole run. With Sweep it only sizes the sample, and every choice is tried.
	Budget time.Duration
	Sweep  bool
	Log    io.Writer

	tool     ffmpeg.Tool
	supply   placement.Supply
	dir      string
	deadline time.Time
	source   source
	sample   sample
	// needed is set where the budget made the sample too short to trust, to one that would not.
	needed time.Duration
}

// Outcome is a profile, and the evidence for it.
type Outcome struct {
	Profile profile.Profile
	Usual   Choice
	// Entries are from the fastest down.
	Entries []*Entry
	Frames  int
	Notes   []diag.Notice
}

// FPS is an entry's speed, at the pace that the machine had over all rounds.
func (o Outcome) FPS(e *Entry) float64 {
	usual := o.Entries[slices.IndexFunc(o.Entries, func(e *Entry) bool { return e.Choice == o.Usual })]
	return float64(o.Frames) / stats.GeometricMean(usual.Seconds).Estimate * e.Speed().Estimate
}

// Failure is an error that came after the recipe had been seen to work.
type Failure struct{ error }

func (f Failure) Unwrap() error { return f.error }

// Run measures. It leaves no file behind.
func (t *Tuner) Run(ctx context.Context) (Outcome, error) {
	if t.deadline = time.Now().Add(t.Budget); !t.Sweep {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, t.deadline)
		defer cancel()
	}
	host, err := host.New(t.Request.CPUs)
	if err != nil {
		return Outcome{}, err
	}
	t.supply = host.Supply()
	if t.tool, err = ffmpeg.Find(t.Engine.FFmpeg); err != nil {
		return Outcome{}, err
	}
	if t.dir, err = scratch(t.Request.WorkDir); err != nil {
		return Outcome{}, err
	}
	defer os.RemoveAll(t.dir)
	c, err := t.compete(ctx)
	switch late := errors.Is(ctx.Err(), context.DeadlineExceeded); {
	case len(c.entries) == 0 && (err == nil || late):
		return Outcome{}, fmt.Errorf("--budget %s is too short to compare two choices at this preset and size; give more, such as %s", t.Budget, max(3*t.Budget, time.Minute))
	case err != nil && !late:
		return Outcome{}, err
	}
	return t.conclude(c), nil
}

func scratch(under string) (dir string, err error) {
	if under != "" {
		err = os.MkdirAll(under, 0o777)
	}
	if err == nil {
		dir, err = os.MkdirTemp(under, "headroom-tune-")
	}
	if err != nil {
		return "", fmt.Errorf("cannot write the sample (%w); choose another --work-dir", err)
	}
	return filepath.Abs(dir)
}

func (t *Tuner) compete(ctx context.Context) (*contest, error) {
	c := new(contest)
	if err := t.openSource(ctx); err != nil {
		return c, err
	}
	c.shapes, c.interval = shapes(t.supply, t.source.memory), t.source.interval
	each, err := t.sizeSample(ctx, c.shapes[0], len(c.shapes))
	if err != nil {
		return c, err
	}
	c.length = t.sample.length
	fmt.Fprintf(t.Log, "Tuning %s on a sample of %d frames.\n", t.source.work, t.sample.frames)
	c.race = func(round int, field []Choice) ([]timing, error) {
		fmt.Fprintf(t.Log, "Round %d: %d choices, about %s.\n", round+1, len(field), (time.Duration(len(field)) * each).Round(time.Second))
		began := time.Now()
		timings, err := t.race(ctx, round, field)
		each = time.Since(began) / time.Duration(len(field))
		return timings, err
	}
	if t.Sweep {
		err = c.sweep()
	} else {
		err = c.search(func() int { return int(time.Until(t.deadline) / (each + each/5)) })
	}
	if err == nil && len(c.shapes) == 1 && len(c.entries) == 0 { // memory allows nothing else
		err = c.run(0, c.shapes)
	}
	if err != nil {
		err = Failure{err}
	}
	return c, err
}

func (t *Tuner) conclude(c *contest) Outcome {
	winner := c.winner()
	o := Outcome{Usual: c.shapes[0], Entries: c.ranked(), Frames: t.sample.frames}
	note := func(format string, args ...any) {
		o.Notes = append(o.Notes, diag.New(diag.ShortBudget, format, args...))
	}
	if t.needed > 0 {
		winner = c.entries[0]
		note("The trials were mostly starting and ending, which says little of a long video, so the usual choice stays. "+
			"Give --budget %s.", t.needed)
	}
	o.Profile = profile.Profile{Version: profile.Version, Measured: time.Now().UTC().Truncate(time.Second), Machine: profile.Here(t.supply),
		Work: t.source.work, Choice: winner.Choice, KeyframeInterval: c.interval, FPS: o.FPS(winner)}
	if left := slices.DeleteFunc(slices.Clone(c.shapes), func(shape Choice) bool { return c.find(shape) != nil }); len(left) > 0 {
		note("There was no time for %d of the %d shapes; give a larger --budget.", len(left), len(c.shapes))
	}
	if t.needed == 0 && !slices.ContainsFunc(c.entries, func(e *Entry) bool { return e.Chunk > 0 }) {
		note("No length of chunk was tried. That takes a sample of %s, and so a larger --budget.",
			(time.Duration(max(2, winner.Workers)) * c.interval).Round(time.Second))
	}
	if len(c.entries[0].Seconds) == 1 {
		note("There was time for one round, which cannot tell a difference from noise.")
	}
	return o
}

// race runs a round. The encoders of a trial keep their memory while it waits for its turn, so a large field runs in heats.
func (t *Tuner) race(ctx context.Context, round int, field []Choice) ([]timing, error) {
	timings := make([]timing, len(field))
	for first := 0; first < len(field); {
		var arms []experiment.Arm
		var memory int64
		for i := first; i < len(field); i++ {
			if memory += int64(field[i].Workers) * t.source.memory(field[i].Threads); i > first && t.supply.Memory > 0 && memory > t.supply.Memory {
				break
			}
			arms = append(arms, t.arm(field[i], i, &timings[i]))
		}
		seconds, err := experiment.Round(ctx, round, arms...)
		if err != nil {
			return nil, err
		}
		for _, s := range seconds {
			timings[first].seconds, first = s, first+1
		}
	}
	return timings, nil
}

// arm encodes the sample as a user would, without its audio.
func (t *Tuner) arm(choice Choice, number int, into *timing) experiment.Arm {
	dir := filepath.Join(t.dir, strconv.Itoa(number))
	args := slices.Concat([]string{"encode"}, t.Flags, []string{
		"--json", "--quiet", "--keep-damaged", "--force", "--codec", t.source.work.Codec, "--output", filepath.Join(dir, "out.mkv"),
		"--workers", strconv.Itoa(choice.Workers), "--threads", strconv.Itoa(choice.Threads), t.sample.path})
	if choice.Chunk > 0 {
		args = append(args, "--chunk", choice.Chunk.String())
	}
	return func(ctx context.Context, turn *experiment.Turn) error {
		if err := os.Mkdir(dir, 0o777); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		var printed bytes.Buffer
		var report struct {
			Workers  int
			Outputs  []struct{ Bytes int64 }
			Failures []struct{ Error string }
			Error    string
		}
		err := ffmpeg.Command{Program: t.Headroom, Args: args}.Run(ctx, turn.On(ffmpeg.Anywhere), &printed)
		unread := json.Unmarshal(printed.Bytes(), &report)
		switch {
		case report.Error != "":
			return errors.New(report.Error)
		case len(report.Failures) > 0:
			return errors.New(report.Failures[0].Error)
		case err != nil || unread != nil || len(report.Outputs) == 0:
			return cmp.Or(err, unread, errors.New("a trial wrote no output"))
		case report.Workers != choice.Workers:
			into.flaw = "too little memory"
		}
		into.bytes = report.Outputs[0].Bytes
		return nil
	}
}
