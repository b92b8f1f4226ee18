package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"headroom/internal/lab/experiment/record"
)

//go:embed page.html
var page string

type section struct {
	Analysis
	Fixed  string
	Charts []chart
	Tables []Table
}

// WriteHTML writes the whole report: one file, with no script and no link.
func WriteHTML(w io.Writer, run record.Run) error {
	data := struct {
		record.Run
		Sections []section
		Setup    Table
		Began    string
		Took     time.Duration
		Unmade   int
	}{Run: run, Setup: factsTable(run.Setup)}
	for _, t := range run.Trials {
		data.Took += time.Duration(t.Seconds * float64(time.Second))
	}
	if data.Took = data.Took.Round(time.Second); len(run.Trials) > 0 {
		data.Began = run.Trials[0].Start.UTC().Format("2 January 2006, 15:04 UTC")
	}
	for _, a := range Analyse(run) {
		data.Unmade += a.incomplete()
		data.Sections = append(data.Sections, section{a, a.fixed(), a.charts(), []Table{a.Table(), a.EffectsTable(), a.details(), a.Troubles()}})
	}
	t, err := template.New("").Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, data)
}

func (a Analysis) charts() []chart {
	var more []chart
	add := func(kind string, m record.Measure, caption string) {
		if m.Name != a.Measure.Name {
			more = append(more, a.bars(kind, m, caption)...)
		}
	}
	if !a.serves() {
		add("core", record.CoreFPS, " It counts the CPUs that the jobs asked for, or those that they used if that is more.")
		add("idle", record.WorkerIdle, " It runs from the end of one job to the start of the next one's program.")
	} else if add("beside", record.FPS, " This is what was encoded beside the service."); len(more) > 0 {
		add("idle", record.IdleCPU, "")
	}
	return slices.Concat(a.bars("measure", a.Measure, ""), a.boxes(), a.heat(), more, a.latencies(), a.timelines())
}

// fixed names the factors that have one level.
func (a Analysis) fixed() string {
	var parts []string
	for _, factor := range a.Factors {
		if len(factor.Levels) == 1 {
			parts = append(parts, factor.Name+" "+factor.Levels[0])
		}
	}
	return strings.Join(parts, ", ")
}

// incomplete counts the settings that still lack a trial.
func (a Analysis) incomplete() (settings int) {
	if a.Search != nil {
		return len(slices.DeleteFunc(a.run.Findings(a.index), func(f record.Finding) bool { return f.Next == nil }))
	}
	for _, setting := range a.Settings {
		if setting.Unrunnable == "" && !a.run.Has(a.index, setting.Name, a.run.Rounds) {
			settings++
		}
	}
	return settings
}
