package report

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/stats"
)

// chart is a picture with its words.
type chart struct {
	Kind, Title, Caption string
	Pictures             []template.HTML
}

// rows draws a chart with a setting in each row, its name to the left and a figure to the right.
func rows(names, figures []string, low, high float64, unit string, draw func(d *drawing, x scale, row int, y float64)) []template.HTML {
	const pitch, top = 26.0, 6.0
	left, right := widthOf(names...)+14, widthOf(figures...)+24
	width, bottom := max(pageWidth, left+right+360), top+pitch*float64(len(names))
	d, x := new(drawing), linear(low, high, left, width-right, 6)
	d.across(x, top, bottom, unit)
	for row, name := range names {
		y := top + pitch*(float64(row)+0.5)
		d.text("end", left-10, y, name)
		d.text("end", width-2, y, figures[row])
		draw(d, x, row, y)
	}
	return []template.HTML{d.svg(width, bottom+48)}
}

// bars draws each setting's mean from zero, with its interval and its rounds.
func (a Analysis) bars(kind string, m record.Measure, more string) []chart {
	lines := a.lines(m)
	if len(lines) == 0 {
		return nil
	}
	var (
		names, figures []string
		high, target   float64
	)
	for _, line := range lines {
		names, figures = append(names, line.Name), append(figures, Figure(line.Mean.Estimate))
		greatest := slices.Max(record.Values(line.sample))
		if high = max(high, greatest); line.Mean.Bounded() {
			high = max(high, min(line.Mean.High, 1.25*greatest))
		}
	}
	if isShare(m) {
		high = min(high, 100)
	}
	if a.Search != nil && !a.Search.Relative && m.Name == a.Measure.Name {
		target, more = a.Search.Reach, more+" The red line is the target."
	}
	pictures := rows(names, figures, 0, max(high, target), m.Unit, func(d *drawing, x scale, row int, y float64) {
		mean := lines[row].Mean
		d.box("#a6cee8", x.at(0), y-9, x.at(mean.Estimate)-x.at(0), 18)
		for _, value := range record.Values(lines[row].sample) {
			d.dot(palette[0], x.at(value), y)
		}
		if mean.Bounded() {
			d.whiskers(x, mean.Low, mean.High, y)
		}
		if target > 0 {
			d.line("target", x.at(target), y-13, x.at(target), y+13)
		}
	})
	better := "More"
	if m.Lower {
		better = "Less"
	}
	return []chart{{kind, m.Label, better + " is better. A bar is the mean, a dot one round, and the whisker the 95% interval." + more, pictures}}
}

// whiskers has no cap at an end that is off the scale.
func (d *drawing) whiskers(x scale, low, high, y float64) {
	d.line("whisker", x.at(low), y, x.at(high), y)
	for _, end := range []float64{low, high} {
		if x.ticks[0] <= end && end <= x.ticks[len(x.ticks)-1] {
			d.line("whisker", x.at(end), y-5, x.at(end), y+5)
		}
	}
}

// boxes shows the spread of the jobs' speeds, or of a service's rounds.
func (a Analysis) boxes() []chart {
	c, unit := chart{Kind: "box", Title: a.Measure.Label + ", round by round"}, a.Measure.Unit
	if !a.serves() {
		c.Title, unit = "Spread of the jobs' speeds", "fps"
	}
	var (
		names, figures []string
		samples        [][]float64
		low, high      = math.Inf(1), 0.0
	)
	for _, line := range a.Lines {
		values := record.Values(line.sample)
		if !a.serves() {
			values = nil
			for _, job := range a.jobs(line.Name) {
				values = append(values, job.FPS())
			}
		}
		if len(values) > 0 {
			names, figures, samples = append(names, line.Name), append(figures, fmt.Sprint("n = ", len(values))), append(samples, values)
			low, high = min(low, slices.Min(values)), max(high, slices.Max(values))
		}
	}
	if len(samples) == 0 {
		return nil
	}
	c.Caption = "A box holds the middle half, its line is the median, and the whiskers reach the extremes. The axis need not start at zero." + a.extremes()
	c.Pictures = rows(names, figures, low, high, unit, func(d *drawing, x scale, row int, y float64) {
		at := func(share float64) float64 { return x.at(stats.Quantile(samples[row], share)) }
		d.whiskers(x, slices.Min(samples[row]), slices.Max(samples[row]), y)
		d.box("#a6cee8", at(0.25), y-9, at(0.75)-at(0.25), 18)
		d.line("median", at(0.5), y-9, at(0.5), y+9)
	})
	return []chart{c}
}

func (a Analysis) jobs(setting string) []record.Job {
	var jobs []record.Job
	for _, trial := range a.trials(setting) {
		jobs = append(jobs, trial.Jobs...)
	}
	return jobs
}

// extremes names the CPUs of the best setting's fastest and slowest jobs, since where a job ran often explains it.
func (a Analysis) extremes() string {
	best := a.ranked()[0].Name
	jobs := slices.DeleteFunc(a.jobs(best), func(j record.Job) bool { return j.Used == "" })
	if len(jobs) < 2 || a.serves() {
		return ""
	}
	slices.SortFunc(jobs, func(x, y record.Job) int { return cmp.Compare(y.FPS(), x.FPS()) })
	where := func(j record.Job) string {
		return fmt.Sprintf("at %s fps on %s, CPUs %s", Figure(j.FPS()), j.Node, j.Used)
	}
	return fmt.Sprintf(" With %s, the fastest job ran %s, and the slowest %s.", quoted(best), where(jobs[0]), where(jobs[len(jobs)-1]))
}
