// Package report says what a run's trials mean: in a sentence, in tables, and in one page of charts that needs no network.
// It touches nothing.
//
// Settings are compared round by round, so that drift in a machine's speed cancels. A difference is called noise
// where its 95% interval includes none, and all are where the settings as a whole differ no more than chance allows.
package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/stats"
)

// Change is how a figure differs from another: in percent of that one, or in points where both are percentages.
type Change struct {
	stats.Interval
	points bool
	// Noise says that it cannot be told from none.
	Noise bool
}

// change compares samples by round, or as two independent sets.
func change(m record.Measure, a, b map[int]float64, paired bool) Change {
	if paired {
		a, b = maps.Clone(a), maps.Clone(b)
		maps.DeleteFunc(a, func(round int, _ float64) bool { _, both := b[round]; return !both })
		maps.DeleteFunc(b, func(round int, _ float64) bool { _, both := a[round]; return !both })
	}
	x, y, c := scaled(m, a), scaled(m, b), Change{points: isShare(m)}
	if c.Interval = stats.Gap(x, y); paired {
		for i := range x {
			x[i] -= y[i]
		}
		c.Interval = stats.Mean(x)
	}
	if c.Noise = !(c.Low > 0 || c.High < 0); !c.points {
		c.Interval = stats.Interval{Estimate: 100 * math.Expm1(c.Estimate), Low: 100 * math.Expm1(c.Low), High: 100 * math.Expm1(c.High)}
	}
	return c
}

func isShare(m record.Measure) bool { return strings.HasPrefix(m.Unit, "%") }

// scaled puts a sample on the scale on which differences are taken.
func scaled(m record.Measure, sample map[int]float64) []float64 {
	values := record.Values(sample)
	for i := range values {
		if !isShare(m) {
			values[i] = math.Log(values[i])
		}
	}
	return values
}

// Known is false where the two have no round in common, or one of them is zero.
func (c Change) Known() bool { return !math.IsNaN(c.Estimate) && !math.IsInf(c.Estimate, 0) }

func (c Change) String() string {
	signed := func(v float64) string {
		text := fmt.Sprintf("%+.1f", v)
		if math.Abs(v) >= 100 {
			text = fmt.Sprintf("%+.0f", v)
		}
		if c.points {
			return text
		}
		return text + "%"
	}
	unit := ""
	if c.points {
		unit = " points"
	}
	switch {
	case !c.Known():
		return ""
	case !c.Bounded():
		return signed(c.Estimate) + unit
	}
	return fmt.Sprintf("%s%s (%s to %s)", signed(c.Estimate), unit, signed(c.Low), signed(c.High))
}

// Verdict is better, worse, noise, or untested where there are too few rounds for an interval.
func (c Change) Verdict(m record.Measure) string {
	switch {
	case !c.Known():
		return ""
	case !c.Bounded():
		return "untested"
	case c.Noise:
		return "noise"
	case c.Estimate < 0 == m.Lower:
		return "better"
	}
	return "worse"
}

// Line is a setting that gave a figure.
type Line struct {
	record.Setting
	Mean stats.Interval
	// Change is against the sweep's first line, and unknown for that one.
	Change Change
	sample map[int]float64
}

// Rounds is how many gave a figure.
func (l Line) Rounds() int { return len(l.sample) }

// Effect is that of one level of a factor against its first, over all levels of the others.
type Effect struct {
	Name   string
	Change Change
}

// Analysis is of one sweep.
type Analysis struct {
	record.Sweep
	Measure record.Measure
	Lines   []Line
	Effects []Effect
	// Answer is one sentence.
	Answer string

	run   record.Run
	index int
	// differ is false where all gaps could be chance.
	differ bool
}

// Analyse works out each sweep.
func Analyse(run record.Run) []Analysis {
	var all []Analysis
	for i, sweep := range run.Sweeps {
		a := Analysis{Sweep: sweep, run: run, index: i}
		a.Measure, _ = record.MeasureNamed(sweep.Measure)
		a.Lines = a.lines(a.Measure)
		a.differ = a.anyDiffers()
		for j := range a.Lines {
			if a.Lines[j].Change = (Change{Interval: stats.Mean(nil)}); j > 0 {
				a.Lines[j].Change = a.against(a.Lines[j], a.Lines[0])
			}
		}
		a.Effects, a.Answer = a.effects(), a.answer()
		all = append(all, a)
	}
	return all
}

func (a Analysis) lines(m record.Measure) []Line {
	var lines []Line
	for _, setting := range a.Settings {
		if sample := a.run.Sample(a.index, setting.Name, m); len(sample) > 0 {
			lines = append(lines, Line{Setting: setting, Mean: m.Mean(sample), sample: sample})
		}
	}
	return lines
}

func (a Analysis) trials(setting string) []record.Trial {
	return slices.DeleteFunc(slices.Clone(a.run.Trials), func(t record.Trial) bool { return t.Sweep != a.index || t.Setting != setting || t.Failure() != "" })
}

// against does not pair the steps of a search, which ran one after another.
func (a Analysis) against(line, other Line) Change {
	c := change(a.Measure, line.sample, other.sample, a.Search == nil)
	c.Noise = c.Noise || !a.differ
	return c
}

// anyDiffers tests the rounds that all lines have, but for lines of one round. With too few of those, each interval stands alone.
func (a Analysis) anyDiffers() bool {
	var table [][]float64
	lines := slices.DeleteFunc(slices.Clone(a.Lines), func(l Line) bool { return l.Rounds() < 2 })
	for _, line := range lines {
		shared := maps.Clone(line.sample)
		maps.DeleteFunc(shared, func(round int, _ float64) bool {
			return slices.ContainsFunc(lines, func(other Line) bool { _, has := other.sample[round]; return !has })
		})
		if table = append(table, scaled(a.Measure, shared)); len(shared) < 2 || slices.Contains(table[len(table)-1], math.Inf(-1)) {
			return true
		}
	}
	return a.Search != nil || stats.Differ(table)
}

// effects average, in each round, over the pairs of settings that differ in the one factor alone.
func (a Analysis) effects() []Effect {
	var effects []Effect
	ran := slices.DeleteFunc(a.Varied(), func(f record.Factor) bool {
		return !slices.ContainsFunc(a.Lines, func(l Line) bool { return l.Levels[f.Name] != a.Lines[0].Levels[f.Name] })
	})
	if len(ran) < 2 || a.Search != nil {
		return nil
	}
	for _, factor := range ran {
		at := map[[2]string]Line{}
		for _, line := range a.Lines {
			at[[2]string{line.Levels[factor.Name], a.Name(line.Levels, factor.Name)}] = line
		}
		for _, level := range factor.Levels[1:] {
			with, without := map[int][]float64{}, map[int][]float64{}
			for _, line := range a.Lines {
				for round, base := range at[[2]string{factor.Levels[0], a.Name(line.Levels, factor.Name)}].sample {
					if value, both := line.sample[round]; both && line.Levels[factor.Name] == level {
						with[round], without[round] = append(with[round], value), append(without[round], base)
					}
				}
			}
			if c := change(a.Measure, a.pooled(with), a.pooled(without), true); c.Known() {
				c.Noise = c.Noise || !a.differ
				effects = append(effects, Effect{fmt.Sprintf("%s %s against %s", factor.Name, level, factor.Levels[0]), c})
			}
		}
	}
	return effects
}

func (a Analysis) pooled(rounds map[int][]float64) map[int]float64 {
	mean, sample := stats.GeometricMean, map[int]float64{}
	if isShare(a.Measure) {
		mean = stats.Mean
	}
	for round, values := range rounds {
		sample[round] = mean(values).Estimate
	}
	return sample
}
