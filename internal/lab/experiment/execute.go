package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/text/diag"
)

// Rig runs trials.
type Rig interface {
	// Check says why a setting cannot run, if so.
	Check(ctx context.Context, s study.Setting) error
	// Run runs one trial. Round 0 is a warm-up.
	Run(ctx context.Context, s study.Setting, round int) (record.Outcome, error)
}

// Plan describes a run that has no trials yet, and marks the settings that the rig cannot run.
func Plan(ctx context.Context, s *study.Study, rig Rig) record.Run {
	run := record.Run{Title: s.Title, Design: s.Design(), Rounds: s.Rounds, Setup: s.Facts(), Notes: s.Notes()}
	for _, sweep := range s.Sweeps {
		planned := sweep.Sweep
		planned.Settings = slices.Clone(planned.Settings)
		for i := range planned.Settings {
			if err := rig.Check(ctx, sweep.Setting(i)); err != nil {
				planned.Settings[i].Unrunnable = err.Error()
			}
		}
		run.Sweeps = append(run.Sweeps, planned)
	}
	return run
}

// Resume carries the trials of an earlier run of the same design into a plan. With retry it drops those that failed.
// It refuses to add to figures that are of other sources, or of another chart.
func Resume(plan, earlier record.Run, retry bool) (record.Run, error) {
	plan.Trials = slices.DeleteFunc(slices.Clone(earlier.Trials), func(t record.Trial) bool { return retry && t.Failure() != "" })
	if len(plan.Trials) == 0 {
		return plan, nil
	}
	notes := slices.Concat(plan.Notes, earlier.Notes) // of two alike the first stays, and an earlier one may have no code
	for _, d := range record.Differences(earlier.Setup, plan.Setup) {
		ofFiles := strings.HasPrefix(d.Fact, record.SourceFact) || d.Fact == record.ChartFact
		if ofFiles && plan.Failed() < len(plan.Trials) {
			return plan, fmt.Errorf("%q was %q, and is now %q", d.Fact, d.A, d.B)
		}
		notes = append(notes, diag.New(diag.SetupChanged,
			"Between one part of the run and the next, %q changed from %q to %q.", d.Fact, d.A, d.B))
	}
	slices.SortStableFunc(notes, func(a, b diag.Notice) int { return cmp.Compare(a.Message, b.Message) })
	plan.Notes = slices.CompactFunc(notes, func(a, b diag.Notice) bool { return a.Message == b.Message })
	for _, t := range plan.Trials {
		plan.Rounds = max(plan.Rounds, t.Round)
	}
	return plan, nil
}

// Progress is told of a run as it goes.
type Progress struct {
	// OnStart is called before each trial, whose Round is 0 if it is a warm-up, and OnEnd after each that counts.
	OnStart, OnEnd func(t record.Trial, done, total int, left time.Duration)
}

// Execute runs the trials that a journal lacks, and adds each as it ends. A trial that fails is added too.
func Execute(ctx context.Context, s *study.Study, journal *record.Journal, rig Rig, progress Progress) error {
	warm := map[string]bool{}
	for turns := s.Next(journal.Run); len(turns) > 0; turns = s.Next(journal.Run) {
		for _, turn := range turns {
			setting := s.Sweeps[turn.Sweep].Setting(turn.Setting)
			t := record.Trial{Sweep: turn.Sweep, Setting: journal.Sweeps[turn.Sweep].Settings[turn.Setting].Name}
			tell := func(to func(record.Trial, int, int, time.Duration)) {
				done, pending, later := len(journal.Trials), s.Next(journal.Run), study.Later(journal.Run)
				to(t, done, done+len(pending)+later, timeLeft(journal.Run, pending, later))
			}
			// A service is started anew and warmed by its load in every trial.
			if place := fmt.Sprint(turn.Sweep, setting.Where); !warm[place] && s.Service == nil {
				warm[place] = true
				for range s.Warmups {
					tell(progress.OnStart)
					try(ctx, s, rig, setting, &record.Trial{}) // if it fails, so will the trial, which says why
				}
			}
			t.Round = turn.Round
			tell(progress.OnStart)
			if try(ctx, s, rig, setting, &t); ctx.Err() != nil {
				return ctx.Err()
			}
			t.Error = cmp.Or(t.Error, mismatch(t, journal.Trials))
			if err := journal.Add(t); err != nil {
				return err
			}
			tell(progress.OnEnd)
		}
	}
	return nil
}

func try(ctx context.Context, s *study.Study, rig Rig, setting study.Setting, t *record.Trial) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, errors.New("it did not end within the study's timeout of "+s.Timeout.String()))
	defer cancel()
	var err error
	t.Start = time.Now()
	if t.Outcome, err = rig.Run(ctx, setting, t.Round); err != nil {
		t.Error = err.Error()
	}
	t.Seconds = time.Since(t.Start).Seconds()
}

// mismatch says why a trial cannot be averaged with its setting's earlier ones, if so: fill goes by what is free at the start of a run.
func mismatch(t record.Trial, earlier []record.Trial) string {
	for _, e := range earlier {
		if e.Sweep == t.Sweep && e.Setting == t.Setting && e.Failure() == "" && e.Workers != t.Workers {
			return fmt.Sprintf("it had %d workers, and round %d had %d, since other CPUs or memory were free; give concurrency as a number, in a new directory",
				t.Workers, e.Round, e.Workers)
		}
	}
	return ""
}

// timeLeft goes by each setting's latest trial, and by the mean for those that have had none. It is 0 before the first.
func timeLeft(run record.Run, pending []study.Turn, later int) time.Duration {
	type key struct {
		sweep   int
		setting string
	}
	latest, mean := map[key]float64{}, 0.0
	for _, t := range run.Trials {
		latest[key{t.Sweep, t.Setting}], mean = t.Seconds, mean+t.Seconds/float64(len(run.Trials))
	}
	seconds := mean * float64(later)
	for _, turn := range pending {
		seconds += cmp.Or(latest[key{turn.Sweep, run.Sweeps[turn.Sweep].Settings[turn.Setting].Name}], mean)
	}
	return time.Duration(seconds * float64(time.Second))
}
