package rule

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Most is the number of rules in a list.
const Most = 500

// Check says why the last of some rules can never take a file, if so: by its own bounds, or because those above it take all its files.
func Check(rules []Rule) error {
	last, above := rules[len(rules)-1], rules[:len(rules)-1]
	if len(rules) > Most {
		return fmt.Errorf("there are more than %d rules, which is the limit; join some, with lists of paths or codecs", Most)
	}
	for _, q := range Quantities {
		if r, asked := last.Ranges[q]; asked && len(q.samples(r, nil)) == 0 {
			return fmt.Errorf("%s can never match, because no %s is %s", last.Title(), q.words, q.describe(r))
		}
	}
	if !shadowed(last.Match, above) {
		return nil
	}
	for i := len(above) - 1; i >= 0; i-- { // leave those that it takes
		if fewer := slices.Delete(slices.Clone(above), i, i+1); shadowed(last.Match, fewer) {
			above = fewer
		}
	}
	var titles []string
	for _, r := range above {
		titles = append(titles, r.Title())
	}
	return fmt.Errorf("%s can never match, because all its files go to %s; the first rule that matches wins, so move it up",
		last.Title(), strings.Join(titles, " or "))
}

// A trait is one kind of file, as far as one condition goes. It reports whether a Match is sure to let that through.
type trait func(Match) bool

// shadowed searches for a file that m takes and no rule above does. Files differ in endless ways, but only the
// values that these rules name tell them apart. It goes through the conditions, keeping each set of rules that may still match.
func shadowed(m Match, above []Rule) bool {
	steps := 50_000 // beyond which the rule gets the benefit of the doubt
	sets := map[string]bool{strings.Repeat("y", len(above)): true}
	for _, traits := range m.traits(above) {
		next := map[string]bool{}
		for _, passes := range traits {
			for set := range sets {
				left := []byte(set)
				for i, r := range above {
					if left[i] == 'y' && !passes(r.Match) {
						left[i] = 'n'
					}
				}
				steps -= len(above)
				if next[string(left)] = true; !slices.Contains(left, 'y') || steps < 0 {
					return false
				}
			}
		}
		sets = next
	}
	return true
}

// traits has, for each condition, the kinds of file that m takes.
func (m Match) traits(above []Rule) [][]trait {
	all := [][]trait{
		each(m.Paths, func(g Glob, other Match) bool {
			return len(other.Paths) == 0 || slices.ContainsFunc(other.Paths, func(wider Glob) bool { return wider.covers(g) })
		}),
		each(m.Codecs, func(name string, other Match) bool {
			return len(other.Codecs) == 0 || slices.Contains(other.Codecs, name)
		}),
		each(m.Languages, func(code string, other Match) bool {
			return len(other.Languages) == 0 || slices.Contains(other.Languages, code)
		}),
		each(either(m.HDR), func(is bool, other Match) bool { return other.HDR == nil || *other.HDR == is }),
		each(either(m.Interlaced), func(is bool, other Match) bool { return other.Interlaced == nil || *other.Interlaced == is }),
	}
	for _, q := range Quantities {
		values := q.samples(m.Ranges[q], above)
		if m.Ranges[q] == nil && !q.always {
			values = append(values, math.NaN()) // not known, which is within no bound
		}
		all = append(all, each(values, func(value float64, other Match) bool { return other.Ranges[q].Holds(value) }))
	}
	return all
}

// each makes a trait of each value. Where a rule names none, the zero value stands for one that no rule names.
func each[T any](values []T, passes func(T, Match) bool) (traits []trait) {
	if len(values) == 0 {
		values = make([]T, 1)
	}
	for _, value := range values {
		traits = append(traits, func(m Match) bool { return passes(value, m) })
	}
	return traits
}

func either(wanted *bool) []bool {
	if wanted == nil {
		return []bool{false, true}
	}
	return []bool{*wanted}
}

// samples are values within a range: those at, just under and just over every bound that it or the rules have.
func (q *Quantity) samples(within Range, rules []Rule) (values []float64) {
	limits := slices.AppendSeq([]float64{0}, maps.Values(within))
	for _, r := range rules {
		limits = slices.AppendSeq(limits, maps.Values(r.Ranges[q]))
	}
	slices.Sort(limits)
	for _, limit := range slices.Compact(limits) {
		if q.whole {
			values = append(values, limit-1, limit, limit+1)
		} else {
			values = append(values, math.Nextafter(limit, -1), limit, math.Nextafter(limit, math.Inf(1)))
		}
	}
	return slices.DeleteFunc(values, func(value float64) bool { return value < 0 || !within.Holds(value) })
}
