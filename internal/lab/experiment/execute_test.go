package experiment

import (
	"context"
	"strings"
	"testing"
	"time"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/study"
)

func TestResumeRefusesOtherFiles(t *testing.T) {
	for fact, refused := range map[string]bool{record.SourceFact + "a.mp4": true, record.ChartFact: true, "machine: kernel": false} {
		plan, earlier := record.Run{Setup: record.Facts{fact: "new"}}, record.Run{Setup: record.Facts{fact: "old"}, Trials: []record.Trial{{Round: 1}}}
		if _, err := Resume(plan, earlier, false); refused != (err != nil) {
			t.Errorf("with another %q: %v", fact, err)
		}
		earlier.Trials[0].Error = "it broke"
		if _, err := Resume(plan, earlier, false); err != nil {
			t.Errorf("with another %q, and no figure so far: %v", fact, err)
		}
	}
}

// shrinking has room for fewer workers from the third round on.
type shrinking struct{}

func (shrinking) Check(context.Context, study.Setting) error { return nil }

func (shrinking) Run(_ context.Context, _ study.Setting, round int) (record.Outcome, error) {
	return record.Outcome{Workers: 21 - 6*(round/3)}, nil
}

func TestATrialWithOtherWorkersIsNotAveraged(t *testing.T) {
	s, _, err := study.File{Path: "s.yaml", Text: []byte("rounds: 3\nencode: {command: 'enc {input} {output}'}\nfactors: {cpus: 1, concurrency: fill}")}.Parse()
	if err != nil {
		t.Fatal(err)
	}
	journal, err := record.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer journal.Close()
	journal.Run = Plan(t.Context(), s, shrinking{})
	if err := journal.Save(nil); err != nil {
		t.Fatal(err)
	}
	ignore := func(record.Trial, int, int, time.Duration) {}
	if err := Execute(t.Context(), s, journal, shrinking{}, Progress{ignore, ignore}); err != nil {
		t.Fatal(err)
	}
	if journal.Failed() != 1 || !strings.HasPrefix(journal.Trials[2].Error, "it had 15 workers, and round 1 had 21") {
		t.Errorf("the trials are %+v", journal.Trials)
	}
}
