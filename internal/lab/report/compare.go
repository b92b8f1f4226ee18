package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/stats"
	"headroom/internal/text/diag"
)

// Comparison holds a second run against a first.
type Comparison struct {
	// Differences are all the ways in which the set-ups differ. Any of them may be the cause of a change.
	Differences []record.Difference
	Pairs       []Pair
}

// Pair is a setting that both runs measured.
type Pair struct {
	Sweep, Setting string
	Measure        record.Measure
	A, B           stats.Interval
	// Change is B's against A.
	Change Change
}

// Compare matches sweeps by title, or by place where the titles differ, and settings by the levels of the factors that vary.
func Compare(a, b record.Run) Comparison {
	var c Comparison
	factsA, factsB := environment(a), environment(b)
	taken := map[int]bool{}
	for i, sweep := range a.Sweeps {
		titled := func(title string) func(record.Sweep) bool {
			return func(s record.Sweep) bool { return s.Title == title }
		}
		j := slices.IndexFunc(b.Sweeps, titled(sweep.Title))
		if j < 0 && i < len(b.Sweeps) && !slices.ContainsFunc(a.Sweeps, titled(b.Sweeps[i].Title)) {
			j = i
		}
		if j < 0 {
			factsA["sweep "+quoted(sweep.Title)] = "present"
			continue
		}
		taken[j] = true
		prefix := ""
		if len(a.Sweeps) > 1 {
			prefix = sweep.Title + ": "
		}
		describe(factsA, prefix, sweep)
		describe(factsB, prefix, b.Sweeps[j])
		c.Pairs = append(c.Pairs, pairs(a, b, i, j)...)
	}
	for j, sweep := range b.Sweeps {
		if !taken[j] {
			factsB["sweep "+quoted(sweep.Title)] = "present"
		}
	}
	c.Differences = record.Differences(factsA, factsB)
	return c
}

// environment drop the name of the place from a run that has only one, so that a machine can be held against a cluster's nodes.
func environment(run record.Run) record.Facts {
	facts := record.Facts{"rounds": fmt.Sprint(run.Rounds), "notes": strings.Join(diag.Messages(run.Notes), " ")}
	in := func(place string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(run.Setup)), func(name string) bool { return strings.HasPrefix(name, place) })
	}
	both := in("machine: ") && in("cluster: ")
	for name, value := range run.Setup {
		if !both {
			name = strings.TrimPrefix(strings.TrimPrefix(name, "machine: "), "cluster: ")
		}
		facts[name] = value
	}
	return facts
}

func describe(facts record.Facts, prefix string, sweep record.Sweep) {
	for _, factor := range sweep.Factors {
		facts[prefix+"factor "+factor.Name] = strings.Join(factor.Levels, ", ")
	}
	for name, value := range sweep.Implied {
		facts[prefix+"factor "+name] = value
	}
	var unrunnable []string
	for _, setting := range sweep.Settings {
		if setting.Unrunnable != "" {
			unrunnable = append(unrunnable, quoted(setting.Name))
		}
	}
	if facts[prefix+"measure"], facts[prefix+"cannot run"] = sweep.Measure, strings.Join(unrunnable, ", "); sweep.Search != nil {
		facts[prefix+"search reaches"] = fmt.Sprint(sweep.Search.Reach)
	}
}

func pairs(a, b record.Run, i, j int) []Pair {
	var found []Pair
	measure, _ := record.MeasureNamed(a.Sweeps[i].Measure)
	varied := slices.Concat(a.Sweeps[i].Varied(), b.Sweeps[j].Varied())
	for _, first := range a.Sweeps[i].Settings {
		for _, second := range b.Sweeps[j].Settings {
			if slices.ContainsFunc(varied, func(f record.Factor) bool { return first.Levels[f.Name] != second.Levels[f.Name] }) {
				continue
			}
			if x, y := a.Sample(i, first.Name, measure), b.Sample(j, second.Name, measure); len(x) > 0 && len(y) > 0 {
				found = append(found, Pair{a.Sweeps[i].Title, first.Name, measure, measure.Mean(x), measure.Mean(y), change(measure, y, x, false)})
			}
		}
	}
	return found
}

// Tables are the differences first, and then the figures of each sweep.
func (c Comparison) Tables() []Table {
	tables := []Table{{Title: "How the set-ups differ", Header: []string{"Fact", "A", "B"}}}
	for _, d := range c.Differences {
		tables[0].Rows = append(tables[0].Rows, []string{d.Fact, cmp.Or(d.A, "-"), cmp.Or(d.B, "-")})
	}
	for i, p := range c.Pairs {
		if i == 0 || p.Sweep != c.Pairs[i-1].Sweep {
			tables = append(tables, Table{Title: p.Sweep + ", in " + p.Measure.Unit, Header: []string{"Setting", "A", "B", "B against A", "Verdict"}})
		}
		t := &tables[len(tables)-1]
		t.Rows = append(t.Rows, []string{p.Setting, bounded(p.A), bounded(p.B), p.Change.String(), p.Change.Verdict(p.Measure)})
	}
	return tables
}
