package report

import (
	"fmt"
	"html/template"
	"math"
	"slices"

	"headroom/internal/lab/experiment/record"
)

// heat maps the measure over the two factors with the most levels, once for each combination of the others.
func (a Analysis) heat() []chart {
	varied := a.Varied()
	if len(varied) < 2 || len(a.Lines) == 0 {
		return nil
	}
	slices.SortStableFunc(varied, func(x, y record.Factor) int { return len(y.Levels) - len(x.Levels) })
	across, down := varied[0], varied[1]
	var facets []string
	cells := map[[3]string]float64{}
	for _, line := range a.Lines {
		facet := a.Name(line.Levels, across.Name, down.Name)
		if !slices.Contains(facets, facet) {
			facets = append(facets, facet)
		}
		cells[[3]string{facet, line.Levels[across.Name], line.Levels[down.Name]}] = line.Mean.Estimate
	}
	ranked := a.ranked()
	best, worst := ranked[0].Mean.Estimate, ranked[len(ranked)-1].Mean.Estimate
	c := chart{Kind: "heat", Title: fmt.Sprintf("%s by %s and %s", a.Measure.Label, across.Name, down.Name),
		Caption: "Each cell is the mean, in " + a.Measure.Unit + ". Darker is better, and a dash did not run."}
	for _, facet := range facets {
		c.Pictures = append(c.Pictures, heatMap(facet, across, down, worst, best, func(x, y string) (float64, bool) {
			value, ran := cells[[3]string{facet, x, y}]
			return value, ran
		}))
	}
	return []chart{c}
}

func heatMap(title string, across, down record.Factor, worst, best float64, cell func(x, y string) (float64, bool)) template.HTML {
	const tall = 32.0
	d, top := new(drawing), 4.0
	left, wide := widthOf(down.Levels...)+40, max(64, widthOf(across.Levels...)+12, widthOf(Figure(worst), Figure(best))+16)
	if title != "" {
		top = 26
		d.text("axis", left, 12, title)
	}
	right, bottom := left+wide*float64(len(across.Levels)), top+tall*float64(len(down.Levels))
	for row, y := range down.Levels {
		middle := top + tall*(float64(row)+0.5)
		d.text("end", left-8, middle, y)
		for column, x := range across.Levels {
			fill, words := "#f4f4f4", "–"
			if value, ran := cell(x, y); ran {
				// A tenth is the least span, so that gaps of a percent do not look like night and day.
				depth := 1 - math.Abs(value-best)/max(math.Abs(worst-best), math.Abs(best)/10, 1e-9)
				fill, words = fmt.Sprintf("hsl(205 75%% %.0f%%)", 96-41*depth), Figure(value)
			}
			d.box(fill, left+wide*float64(column)+1, middle-tall/2+1, wide-2, tall-2)
			d.text("middle", left+wide*(float64(column)+0.5), middle, words)
		}
	}
	for column, x := range across.Levels {
		d.text("middle", left+wide*(float64(column)+0.5), bottom+13, x)
	}
	d.text("axis middle", (left+right)/2, bottom+34, across.Name)
	d.upright(12, max((top+bottom)/2, widthOf(down.Name)/2+4), down.Name)
	return d.svg(max(right, left+1.1*widthOf(title))+16, max(bottom+48, widthOf(down.Name)+12))
}
