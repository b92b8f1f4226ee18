package study

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/text/diag"
	"headroom/internal/text/yamlfile"
)

// maxSettings is of one sweep.
const maxSettings = 2000

// sweepSpec is a sweep as the file has it.
type sweepSpec struct {
	title   string
	given   map[string]given
	measure *yaml.Node
	reach   *yaml.Node
}

// given is a factor's levels.
type given struct {
	at     *yaml.Node
	levels []level
}

func (q *sweepSpec) keys() keys {
	own := keys{}
	for _, f := range factors {
		own[f.name] = func(n *yaml.Node) error { return q.vary(f, n) }
	}
	return keys{
		"factors": own.read,
		"measure": func(n *yaml.Node) error { q.measure = n; return nil },
		"search": func(n *yaml.Node) error {
			if err := (keys{"reach": func(n *yaml.Node) error { q.reach = n; return nil }}).read(n); err != nil || q.reach != nil {
				return err
			}
			return errors.New("give it a throughput to reach")
		},
	}
}

func (q *sweepSpec) vary(f factor, n *yaml.Node) error {
	g := given{at: n}
	for _, item := range yamlfile.Items(n) {
		l, err := f.parse(item)
		if err == nil && slices.ContainsFunc(g.levels, func(other level) bool { return other.label == l.label }) {
			err = fmt.Errorf("%s is listed twice; to repeat a setting, raise rounds", l.label)
		}
		if err != nil {
			return located(item, f.name, err)
		}
		g.levels = append(g.levels, l)
	}
	if len(g.levels) == 0 {
		return errors.New("give at least one level")
	}
	if q.given == nil {
		q.given = map[string]given{}
	}
	q.given[f.name] = g
	return nil
}

// add turns a question into a sweep of all its combinations.
func (s *Study) add(q sweepSpec) error {
	sweep := Sweep{Sweep: record.Sweep{Title: q.title, Settings: []record.Setting{{Levels: map[string]string{}}}}}
	sweep.settings = []Setting{{Where: OnMachine, Concurrency: 1, WorkersPerPod: 1, Many: s.sources() > 1}}
	if err := s.setTarget(&sweep.Sweep, q); err != nil {
		return err
	}
	for _, f := range factors {
		g, ok := q.given[f.name]
		if !ok {
			continue
		} else if s.Builtin && !slices.Contains(ofBuiltin, f.name) {
			return yamlfile.Fault(g.at, "the built-in workload has only the factors %s", strings.Join(ofBuiltin, ", "))
		} else if lack := f.lacks(s); lack != "" {
			return yamlfile.Fault(g.at, "%s would change nothing without %s; add that, or leave the factor out", f.name, lack)
		} else if len(sweep.settings)*len(g.levels) > maxSettings {
			return yamlfile.Fault(g.at, "the factors make over %d settings; split them into sweeps", maxSettings)
		}
		if f.name == record.Searched && sweep.Search != nil {
			number := func(l level) float64 { cpus, _ := strconv.ParseFloat(l.label, 64); return cpus }
			g.levels = slices.SortedFunc(slices.Values(g.levels), func(a, b level) int { return cmp.Compare(number(a), number(b)) })
		}
		sweep.cross(f.name, g.levels)
	}
	// A default that changed with the level would be a hidden factor.
	limit := Pinned
	if slices.ContainsFunc(sweep.settings, func(s Setting) bool { return s.CPUs != math.Trunc(s.CPUs) }) {
		limit = Quota
	} else if sweep.settings[0].CPUs == 0 {
		limit = None
	}
	sweep.Implied = record.Facts{}
	if _, given := q.given["limit"]; !given && !s.Builtin && starts(s) == "" {
		sweep.Implied["limit"] = string(limit)
	}
	if _, given := q.given["sources"]; !given && s.sources() > 1 {
		sweep.Implied["sources"] = "many"
	}
	for i := range sweep.settings {
		setting := &sweep.settings[i]
		if len(setting.Values) > 0 {
			sweep.Implied["values "+sweep.Settings[i].Levels["values"]] = compact(setting.Values)
		}
		setting.Limit = cmp.Or(setting.Limit, limit)
		sweep.Settings[i].Name = cmp.Or(sweep.Name(sweep.Settings[i].Levels), "as given")
		if err := s.check(*setting, q); err != nil {
			return err
		}
	}
	s.Sweeps = append(s.Sweeps, sweep)
	return nil
}

func (s *Sweep) cross(name string, levels []level) {
	f, described, settings := record.Factor{Name: name}, s.Settings, s.settings
	s.Settings, s.settings = nil, nil
	for _, l := range levels {
		f.Levels = append(f.Levels, l.label)
	}
	for i := range settings {
		for _, l := range levels {
			setting, labels := settings[i], maps.Clone(described[i].Levels)
			l.apply(&setting)
			labels[name] = l.label
			s.Settings, s.settings = append(s.Settings, record.Setting{Levels: labels}), append(s.settings, setting)
		}
	}
	s.Factors = append(s.Factors, f)
}

// check finds what no machine could run.
func (s *Study) check(setting Setting, q sweepSpec) error {
	switch {
	case setting.CPUs == 0 && setting.Limit != None:
		return yamlfile.Fault(q.given["limit"].at, "limit %s needs the factor cpus; add that", setting.Limit)
	case setting.CPUs == 0 && setting.Concurrency == fill:
		return yamlfile.Fault(q.given["concurrency"].at, "concurrency fill needs the factor cpus; add that")
	case s.Service != nil && setting.WrkThreads == 0 && setting.Rate == 0:
		return errors.New("a service needs a load; add the factor rate, for an open loop, or wrk")
	}
	return nil
}

var target = regexp.MustCompile(`^([\d.]+)(%|fps|requests/s|gb/s)$`)

// setTarget sets the measure, and the search if there is one.
func (s *Study) setTarget(sweep *record.Sweep, q sweepSpec) error {
	measure := record.FPS
	if _, closed := q.given["wrk"]; s.Service != nil && closed && s.Encode == nil {
		measure = record.Requests
	} else if s.Service != nil {
		measure = record.P99
	}
	if q.measure != nil {
		var names []string
		for _, m := range record.Measures {
			if m.Service && s.Service != nil || !m.Service && s.Encode != nil || m.Name == record.IdleCPU.Name {
				names = append(names, m.Name)
			}
		}
		name, err := choose(q.measure, "measure", names)
		if err != nil {
			return err
		}
		measure, _ = record.MeasureNamed(name)
	}
	if sweep.Measure = measure.Name; q.reach == nil {
		return nil
	}
	match := append(target.FindStringSubmatch(strings.ToLower(plainNumber(q.reach.Value))), "", "", "")
	reach, err := strconv.ParseFloat(match[1], 64)
	sweep.Search = &record.Search{Reach: reach, Relative: match[2] == "%"}
	if m, absolute := map[string]record.Measure{"fps": record.FPS, "requests/s": record.Requests, "gb/s": record.Gigabytes}[match[2]]; absolute {
		if q.measure == nil || !strings.HasPrefix(measure.Unit, m.Unit) {
			if q.measure != nil {
				s.Unused = append(s.Unused, diag.New(diag.SettingAdjusted,
					"A search for %s goes by the measure %s, not %s.", q.reach.Value, m.Name, measure.Name))
			}
			measure, sweep.Measure = m, m.Name
		}
	}
	switch {
	case err != nil || reach == 0 || sweep.Search.Relative && reach > 100:
		return yamlfile.Fault(q.reach, "reach: %q is not a throughput such as 500 fps, 20000 requests/s or 11 GB/s, nor a share of the most, such as 90%%", q.reach.Value)
	case measure.Lower || measure.Service && s.Service == nil || !measure.Service && s.Encode == nil:
		return yamlfile.Fault(q.reach, "reach: a search needs a throughput of this workload, and %s is none; set measure, or change the unit", measure.Name)
	case len(q.given[record.Searched].levels) < 2:
		return yamlfile.Fault(q.reach, "a search chooses among the levels of cpus; list at least two")
	}
	return nil
}
