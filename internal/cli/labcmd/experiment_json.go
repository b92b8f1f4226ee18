package labcmd

import (
	"math"
	"path/filepath"

	"headroom/internal/cli/show"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/report"
	"headroom/internal/lab/stats"
	"headroom/internal/text/diag"
)

// resultsDocument is the JSON of experiment run and report. Scripts rely on its fields; see docs/reference/compatibility.md.
type resultsDocument struct {
	Title  string          `json:"title"`
	CSV    string          `json:"csv,omitempty"`
	Report string          `json:"report,omitempty"`
	Trials int             `json:"trials"`
	Failed int             `json:"failed"`
	Sweeps []sweepDocument `json:"sweeps"`
	Setup  record.Facts    `json:"setup"`
	Notes  []string        `json:"notes"`
	// Notices are the same notes, each with its code.
	Notices []diag.Notice `json:"notices"`
}

type sweepDocument struct {
	Title    string            `json:"title"`
	Answer   string            `json:"answer"`
	Measure  string            `json:"measure"`
	Settings []settingDocument `json:"settings"`
}

type settingDocument struct {
	record.Setting
	// Figures has each measure that the setting gave.
	Figures map[string]*estimateDocument `json:"figures"`
	changeDocument
}

// changeDocument is in percent, or in points for a measure that is a percentage.
type changeDocument struct {
	Change  *estimateDocument `json:"change,omitempty"`
	Verdict string            `json:"verdict,omitempty"`
}

// estimateDocument has no bounds where there was only one round.
type estimateDocument struct {
	Mean float64  `json:"mean"`
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
}

func newEstimateDocument(i stats.Interval) *estimateDocument {
	switch {
	case math.IsNaN(i.Estimate) || math.IsInf(i.Estimate, 0):
		return nil
	case !i.Bounded():
		return &estimateDocument{Mean: i.Estimate}
	}
	return &estimateDocument{i.Estimate, &i.Low, &i.High}
}

func newResultsDocument(dir string, run record.Run) resultsDocument {
	d := resultsDocument{Title: run.Title, Trials: len(run.Trials), Failed: run.Failed(), Setup: run.Setup}
	d.Notes, d.Notices = diag.Messages(run.Notes), show.List(run.Notes)
	if dir != "" {
		d.CSV, d.Report = filepath.Join(dir, record.CSVFile), filepath.Join(dir, record.ReportFile)
	}
	for i, a := range report.Analyse(run) {
		sweep, changes := sweepDocument{Title: a.Title, Answer: a.Answer, Measure: a.Measure.Name}, map[string]changeDocument{}
		for _, line := range a.Lines {
			changes[line.Name] = changeDocument{newEstimateDocument(line.Change.Interval), line.Change.Verdict(a.Measure)}
		}
		for _, setting := range a.Settings {
			figures := map[string]*estimateDocument{}
			for _, m := range record.Measures {
				if figure := newEstimateDocument(run.Mean(i, setting.Name, m)); figure != nil {
					figures[m.Name] = figure
				}
			}
			sweep.Settings = append(sweep.Settings, settingDocument{setting, figures, changes[setting.Name]})
		}
		d.Sweeps = append(d.Sweeps, sweep)
	}
	return d
}

type comparisonDocument struct {
	Differences []record.Difference `json:"differences"`
	Settings    []pairDocument      `json:"settings"`
}

type pairDocument struct {
	Sweep   string            `json:"sweep"`
	Name    string            `json:"name"`
	Measure string            `json:"measure"`
	A       *estimateDocument `json:"a"`
	B       *estimateDocument `json:"b"`
	changeDocument
}

func newComparisonDocument(c report.Comparison) comparisonDocument {
	d := comparisonDocument{show.List(c.Differences), []pairDocument{}}
	for _, p := range c.Pairs {
		d.Settings = append(d.Settings, pairDocument{p.Sweep, p.Setting, p.Measure.Name, newEstimateDocument(p.A), newEstimateDocument(p.B),
			changeDocument{newEstimateDocument(p.Change.Interval), p.Change.Verdict(p.Measure)}})
	}
	return d
}
