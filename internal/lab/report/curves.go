package report

import (
	"fmt"
	"html/template"
	"math"
	"slices"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/stats"
)

// some picks at most so many lines, evenly from the best to the worst, and keeps them in the study's order.
func (a Analysis) some(most int) (lines []Line, note string) {
	if len(a.Lines) <= most {
		return a.Lines, ""
	}
	ranked, picked := a.ranked(), map[string]bool{}
	for i := range most {
		picked[ranked[i*(len(ranked)-1)/(most-1)].Name] = true
	}
	return slices.DeleteFunc(slices.Clone(a.Lines), func(l Line) bool { return !picked[l.Name] }),
		fmt.Sprintf(" These are %d of the %d settings, taken evenly from the best to the worst.", most, len(a.Lines))
}

// timelines draws a small chart of each setting, all on the same scales.
func (a Analysis) timelines() []chart {
	lines, note := a.some(12)
	longest := 0.0
	for _, line := range lines {
		for _, trial := range a.trials(line.Name) {
			longest = max(longest, trial.Timeline.Length())
		}
	}
	if longest == 0 {
		return nil
	}
	c := chart{Kind: "timeline", Title: "CPU use over time", Caption: "How busy the nodes' CPUs were, with all that ran on them. The first round is dark, and the others pale." + note}
	for _, line := range lines {
		const left, top, bottom = 62.0, 30.0, 130.0
		d, width := new(drawing), max(pageWidth/2-10, left+1.1*widthOf(line.Name))
		x, y := linear(0, longest, left, width-26, 6), linear(0, 100, bottom, top, 2)
		d.text("axis", left, 12, line.Name)
		d.across(x, top, bottom, "seconds")
		d.up(y, left, x.to, "CPU busy, %")
		for i, trial := range slices.Backward(a.trials(line.Name)) {
			var points [][2]float64
			from, class := 0.0, "pale"
			for _, sample := range trial.Timeline {
				points, from = append(points, [2]float64{x.at(from), y.at(sample.Busy)}, [2]float64{x.at(sample.Until), y.at(sample.Busy)}), sample.Until
			}
			if i == 0 {
				class = "curve"
			}
			d.path(class, palette[0], points)
		}
		c.Pictures = append(c.Pictures, d.svg(width, bottom+50))
	}
	return []chart{c}
}

// latencies draws each setting's percentiles, with room for the tail: each further nine is the same step.
func (a Analysis) latencies() []chart {
	lines, note := a.some(len(palette))
	percentiles, percents := []record.Measure{record.P50, record.P90, record.P99}, []float64{50, 90, 99}
	var (
		names     []string
		curves    [][]float64
		low, high = math.Inf(1), 0.0
	)
	for _, line := range lines {
		var curve []float64
		for _, m := range percentiles {
			curve = append(curve, stats.Quantile(record.Values(a.run.Sample(a.index, line.Name, m)), 0.5))
		}
		if slices.Min(curve) >= 0 {
			names, curves, low, high = append(names, line.Name), append(curves, curve), min(low, slices.Min(curve)), max(high, slices.Max(curve))
		}
	}
	if len(curves) == 0 {
		return nil
	}
	const left, top, bottom = 76.0, 12.0, 272.0
	d, width := new(drawing), max(pageWidth, widthOf(names...)+520)
	right := width - widthOf(names...) - 70
	y := logarithmic(low, high, bottom, top)
	x := func(i int) float64 { return left + 20 + (right-left-40)*math.Log(50/(100-percents[i]))/math.Log(50) }
	d.up(y, left, right, "latency, ms (logarithmic)")
	for i, m := range percentiles {
		d.line("grid", x(i), top, x(i), bottom+4)
		d.text("tick middle", x(i), bottom+15, m.Name)
	}
	d.text("axis middle", (left+right)/2, bottom+36, "percentile of the requests")
	for n, curve := range curves {
		var points [][2]float64
		for i, ms := range curve {
			points = append(points, [2]float64{x(i), y.at(ms)})
			d.dot(palette[n], x(i), y.at(ms))
		}
		d.path("curve", palette[n], points)
		d.box(palette[n], right+24, top+8+22*float64(n), 24, 4)
		d.text("", right+56, top+10+22*float64(n), names[n])
	}
	return []chart{{"latency", "Latency", "Each point is the median of the rounds." + note, []template.HTML{d.svg(width, bottom+48)}}}
}
