package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/stats"
)

// Table is text in rows, for the page and the terminal alike.
type Table struct {
	Title  string
	Header []string
	Rows   [][]string
}

// Table has the sweep's measure for each setting.
func (a Analysis) Table() Table {
	t := Table{Title: a.Measure.Label, Header: []string{"Setting", "Rounds", a.Measure.Unit + " (95% interval)", "Against the first", "Verdict"}}
	for _, line := range a.Lines {
		t.Rows = append(t.Rows, []string{line.Name, fmt.Sprint(line.Rounds()), bounded(line.Mean), line.Change.String(), line.Change.Verdict(a.Measure)})
	}
	return t
}

// EffectsTable is empty where only one factor varies.
func (a Analysis) EffectsTable() Table {
	t := Table{Title: "Each factor, averaged over the others", Header: []string{"Level", "Change (95% interval)", "Verdict"}}
	for _, effect := range a.Effects {
		t.Rows = append(t.Rows, []string{effect.Name, effect.Change.String(), effect.Change.Verdict(a.Measure)})
	}
	return t
}

// details has the mean of every figure that the trials have.
func (a Analysis) details() Table {
	t := Table{Title: "All figures, as means of the rounds", Header: []string{"Setting"}}
	for _, line := range a.Lines {
		t.Rows = append(t.Rows, []string{line.Name})
	}
	column := func(name string, of func(Line) string) {
		var cells []string
		for _, line := range a.Lines {
			cells = append(cells, of(line))
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			t.Header = append(t.Header, name)
			for i, cell := range cells {
				t.Rows[i] = append(t.Rows[i], cell)
			}
		}
	}
	for _, m := range record.Measures {
		if m.Service || !a.serves() || m.Name == record.FPS.Name || m.Name == record.IdleCPU.Name {
			column(m.Unit, func(l Line) string { return Figure(a.run.Mean(a.index, l.Name, m).Estimate) })
		}
	}
	share := func(of func(record.Usage) *float64) func(Line) string {
		return func(l Line) string {
			var shares []float64
			for _, u := range a.usages(l.Name) {
				if seconds := of(u); seconds != nil {
					shares = append(shares, *seconds/u.Seconds())
				}
			}
			return Figure(stats.Mean(shares).Estimate)
		}
	}
	column("CPUs used by one", share(func(u record.Usage) *float64 { return u.CPU }))
	column("CPUs throttled", share(func(u record.Usage) *float64 { return u.Throttled }))
	column("peak memory", func(l Line) string {
		var peak int64
		for _, u := range a.usages(l.Name) {
			peak = max(peak, u.Peak)
		}
		if peak == 0 {
			return ""
		}
		return humanize.IBytes(uint64(peak))
	})
	column("errors in all", func(l Line) string {
		var errors int64
		for _, trial := range a.trials(l.Name) {
			if trial.Service == nil {
				return ""
			}
			errors += trial.Service.Errors
		}
		return humanize.Comma(errors)
	})
	return t
}

func (a Analysis) serves() bool {
	return slices.ContainsFunc(a.run.Trials, func(t record.Trial) bool { return t.Service != nil })
}

// usages are of a setting's service, or of its jobs where it has none.
func (a Analysis) usages(setting string) []record.Usage {
	var usages []record.Usage
	for _, trial := range a.trials(setting) {
		if trial.Service != nil {
			usages = append(usages, trial.Service.Usage)
			continue
		}
		for _, job := range trial.Jobs {
			usages = append(usages, job.Usage)
		}
	}
	return usages
}

// Troubles lists the settings that could not run, the trials that failed, and the errors that services gave.
func (a Analysis) Troubles() Table {
	t := Table{Title: "What did not run, or went wrong", Header: []string{"Setting", "What", "Why"}}
	for _, setting := range a.Settings {
		var failures, notes []string
		for _, trial := range a.run.Trials {
			switch {
			case trial.Sweep != a.index || trial.Setting != setting.Name:
			case trial.Failure() != "":
				failures = append(failures, trial.Failure())
			case trial.Service != nil && trial.Service.Note != "":
				notes = append(notes, trial.Service.Note)
			}
		}
		if setting.Unrunnable != "" {
			t.Rows = append(t.Rows, []string{setting.Name, "cannot run here", setting.Unrunnable})
		}
		if len(failures) > 0 {
			t.Rows = append(t.Rows, []string{setting.Name, english.Plural(len(failures), "trial", "") + " failed", failures[0]})
		}
		if len(notes) > 0 {
			t.Rows = append(t.Rows, []string{setting.Name, "in " + english.Plural(len(notes), "trial", ""), notes[0]})
		}
	}
	return t
}

func factsTable(facts record.Facts) Table {
	t := Table{Header: []string{"Fact", "Value"}}
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		t.Rows = append(t.Rows, []string{name, facts[name]})
	}
	return t
}
