package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/stats"
)

// Figure writes a number to three digits, and a larger one whole.
func Figure(v float64) string {
	switch size := math.Abs(v); {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return ""
	case size >= 99.95:
		return humanize.Comma(int64(math.Round(v)))
	case size < 0.0005:
		return "0"
	default:
		return strconv.FormatFloat(v, 'f', min(3, 2-int(math.Floor(math.Log10(size)))), 64)
	}
}

// Quantity writes a figure with its unit.
func Quantity(m record.Measure, v float64) string {
	if isShare(m) {
		return Figure(v) + m.Unit
	}
	return Figure(v) + " " + m.Unit
}

// bounded writes a mean with its interval. No measure is negative.
func bounded(i stats.Interval) string {
	if !i.Bounded() {
		return Figure(i.Estimate)
	}
	return fmt.Sprintf("%s (%s to %s)", Figure(i.Estimate), Figure(max(0, i.Low)), Figure(i.High))
}

func quoted(name string) string { return "“" + name + "”" }

// ranked has the best line first.
func (a Analysis) ranked() []Line {
	return slices.SortedStableFunc(slices.Values(a.Lines), func(x, y Line) int {
		if a.Measure.Lower {
			x, y = y, x
		}
		return cmp.Compare(y.Mean.Estimate, x.Mean.Estimate)
	})
}

func (a Analysis) answer() string {
	switch {
	case len(a.Lines) == 0:
		return "No trial has given a figure for " + a.Measure.Name + "."
	case a.Search != nil:
		return a.fewest()
	}
	ranked := a.ranked()
	best, worst := ranked[0], ranked[len(ranked)-1]
	at := Quantity(a.Measure, best.Mean.Estimate)
	var ties []string
	for _, line := range ranked[1:] {
		if a.against(best, line).Noise {
			ties = append(ties, quoted(line.Name))
		}
	}
	switch {
	case len(ranked) == 1 && !best.Mean.Bounded():
		return fmt.Sprintf("The one setting that ran gave %s, in one round.", at)
	case len(ranked) == 1:
		return fmt.Sprintf("The one setting that ran gave %s (%s to %s).", at, Figure(max(0, best.Mean.Low)), Figure(best.Mean.High))
	case !best.Mean.Bounded():
		return fmt.Sprintf("%s leads, at %s, but one round cannot tell that from noise.", quoted(best.Name), at)
	case len(ties) == len(ranked)-1:
		return fmt.Sprintf("No setting is clearly the best: %s leads with %s and %s trails with %s, but that is noise.",
			quoted(best.Name), at, quoted(worst.Name), Figure(worst.Mean.Estimate))
	}
	// It is held against the first setting, as the study's author would, or else the worst that it clearly beats.
	other := a.Lines[0]
	for i := len(ranked) - 1; other.Name == best.Name || a.against(best, other).Noise; i-- {
		other = ranked[i]
	}
	answer := fmt.Sprintf("The best is %s, at %s: %s against %s", quoted(best.Name), at, a.against(best, other), quoted(other.Name))
	switch len(ties) {
	case 0:
		return answer + "."
	case 1, 2:
		return answer + ", and within noise of " + strings.Join(ties, " and ") + "."
	}
	return fmt.Sprintf("%s, and within noise of %d other settings.", answer, len(ties))
}

func (a Analysis) fewest() string {
	goal := Quantity(a.Measure, a.Search.Reach)
	if a.Search.Relative {
		goal = fmt.Sprintf("%g%% of what the most give", a.Search.Reach)
	}
	mean := func(s *record.Setting) stats.Interval { return a.run.Mean(a.index, s.Name, a.Measure) }
	var parts []string
	for _, f := range a.run.Findings(a.index) {
		part, with := "none", ""
		if f.Name != "" {
			with = " with " + quoted(f.Name)
		}
		switch {
		case f.Next != nil:
			part = "not yet known" + with
		case f.Fewest == nil && math.IsNaN(mean(f.Short).Estimate):
			part = "unknown" + with + ", as the trials failed"
		case f.Fewest == nil:
			part += fmt.Sprintf("%s (%s gave %s)", with, f.Short.Levels[record.Searched], Quantity(a.Measure, mean(f.Short).Estimate))
		default:
			doubt := ""
			if mean(f.Fewest).Low < f.Target || f.Short != nil && mean(f.Short).High >= f.Target {
				doubt = "; noise could move this by a step"
			}
			if len(f.Failed) > 0 {
				var levels []string
				for _, s := range f.Failed {
					levels = append(levels, s.Levels[record.Searched])
				}
				doubt += "; fewer may do, as the trials failed at " + strings.Join(levels, " and ")
			}
			part = fmt.Sprintf("%s%s (%s%s)", f.Fewest.Levels[record.Searched], with, Quantity(a.Measure, mean(f.Fewest).Estimate), doubt)
		}
		parts = append(parts, part)
	}
	return fmt.Sprintf("The fewest CPUs that reach %s: %s.", goal, strings.Join(parts, ", "))
}
