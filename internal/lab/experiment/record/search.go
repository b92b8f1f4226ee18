package record

import (
	"maps"
	"math"
	"slices"

	"headroom/internal/lab/stats"
)

// Searched is the factor whose least sufficient level a search finds. Its levels rise.
const Searched = "cpus"

// Search asks for the fewest CPUs at which a sweep's measure reaches a target.
type Search struct {
	Reach float64 `json:"reach"`
	// Relative makes Reach a percentage of what the most CPUs give.
	Relative bool `json:"relative,omitempty"`
}

// Finding is how a search stands for one combination of the other factors.
type Finding struct {
	// Name has those other factors.
	Name   string
	Target float64
	// Next is the setting to run, or nil once the search is over.
	Next *Setting
	// Open is how many settings could still be the answer.
	Open int
	// Fewest is the least setting that reached the target, and Short the greatest that did not. Either may be nil.
	Fewest, Short *Setting
	// Failed lie between those two, and gave no figure.
	Failed []Setting
}

// Sample is a measure's value in each round in which a setting gave one.
func (r Run) Sample(sweep int, setting string, m Measure) map[int]float64 {
	sample := map[int]float64{}
	for _, t := range r.Trials {
		if t.Sweep == sweep && t.Setting == setting {
			if v := m.Of(t); !math.IsNaN(v) {
				sample[t.Round] = v
			}
		}
	}
	return sample
}

// Mean is a measure over the rounds of a setting.
func (r Run) Mean(sweep int, setting string, m Measure) stats.Interval {
	return m.Mean(r.Sample(sweep, setting, m))
}

// Values lists a sample by round.
func Values(sample map[int]float64) []float64 {
	var values []float64
	for _, round := range slices.Sorted(maps.Keys(sample)) {
		values = append(values, sample[round])
	}
	return values
}

// Has reports whether a trial has been run, well or badly.
func (r Run) Has(sweep int, setting string, round int) bool {
	return slices.ContainsFunc(r.Trials, func(t Trial) bool { return t.Round == round && t.Sweep == sweep && t.Setting == setting })
}

// Findings replays a sweep's bisections on the trials so far. It takes it that more CPUs are never slower.
func (r Run) Findings(sweep int) []Finding {
	s := r.Sweeps[sweep]
	var names []string
	ladders := map[string][]Setting{}
	for _, setting := range s.Settings {
		if name := s.Name(setting.Levels, Searched); setting.Unrunnable == "" {
			if ladders[name] == nil {
				names = append(names, name)
			}
			ladders[name] = append(ladders[name], setting)
		}
	}
	var findings []Finding
	for _, name := range names {
		findings = append(findings, r.bisect(sweep, name, ladders[name]))
	}
	return findings
}

func (r Run) bisect(sweep int, name string, ladder []Setting) Finding {
	search := r.Sweeps[sweep].Search
	measure, _ := MeasureNamed(r.Sweeps[sweep].Measure)
	f, top := Finding{Name: name, Target: search.Reach}, len(ladder)-1
	open := make([]int, len(ladder))
	for i := range open {
		open[i] = i
	}
	low, high, failed := 0, top, map[int]bool{}
	// The most CPUs go first: they set a relative target, and where they fall short, so would the rest.
	for i := top; len(open) > 0; i = (len(open) - 1) / 2 {
		at := open[i]
		for round := 1; round <= r.Rounds; round++ {
			if !r.Has(sweep, ladder[at].Name, round) {
				f.Next, f.Open = &ladder[at], len(open)
				return f
			}
		}
		mean := r.Mean(sweep, ladder[at].Name, measure).Estimate
		if at == top && search.Relative {
			f.Target = mean * search.Reach / 100
		}
		switch {
		case math.IsNaN(mean) && at < top: // that says nothing of its speed
			failed[at], open = true, slices.Delete(open, i, i+1)
		case mean >= f.Target:
			f.Fewest, high, open = &ladder[at], at, open[:i]
		default:
			f.Short, low, open = &ladder[at], at, open[i+1:]
		}
	}
	for at := low; at < high; at++ {
		if failed[at] {
			f.Failed = append(f.Failed, ladder[at])
		}
	}
	return f
}
