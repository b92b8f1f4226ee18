package record

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/cpuset"
)

// row is a job, a service, or a trial or a setting that has neither.
type row struct {
	sweep   Sweep
	setting Setting
	trial   Trial
	kind    string
	usage   Usage
	number  int
	job     *Job
	service *Service
	status  string
	note    string
}

type column struct {
	name string
	of   func(row) string
}

func ofJob(of func(Job) string) func(row) string {
	return func(r row) string {
		if r.job == nil {
			return ""
		}
		return of(*r.job)
	}
}

func ofService(of func(Service) float64) func(row) string {
	return func(r row) string { return decimal(served(of)(Outcome{Service: r.service})) }
}

// Scripts rely on these names; see docs/reference/compatibility.md. The factors' columns come between the two lists.
var (
	leading = []column{
		{"sweep", func(r row) string { return text(r.sweep.Title) }},
		{"setting", func(r row) string { return text(r.setting.Name) }},
		{"round", func(r row) string { return count(r.trial.Round) }},
		{"kind", func(r row) string { return r.kind }},
		{"job", func(r row) string { return count(r.number) }},
		{"status", func(r row) string { return r.status }},
		{"node", func(r row) string { return text(r.usage.Node) }},
		{"pod", func(r row) string { return text(r.usage.Pod) }},
	}
	trailing = []column{
		{"workers", func(r row) string { return count(r.trial.Workers) }},
		{"worker", ofJob(func(j Job) string { return strconv.Itoa(j.Worker + 1) })},
		{"source", ofJob(func(j Job) string { return text(j.Source) })},
		{"start", func(r row) string { return moment(r.usage.Start) }},
		{"end", func(r row) string { return moment(r.usage.End) }},
		{"seconds", func(r row) string {
			if r.usage.Start.IsZero() {
				return ""
			}
			return decimal(r.usage.Seconds())
		}},
		{"frames", ofJob(func(j Job) string { return count(j.Frames) })},
		{"fps", func(r row) string {
			if r.job != nil && r.job.Error == "" {
				return decimal(r.job.FPS())
			}
			return ofService(func(s Service) float64 { return value(s.FPS) })(r)
		}},
		{"cpu_seconds", func(r row) string { return decimal(value(r.usage.CPU)) }},
		{"throttled_seconds", func(r row) string { return decimal(value(r.usage.Throttled)) }},
		{"peak_memory_bytes", func(r row) string { return count(r.usage.Peak) }},
		{"cpus_allowed", func(r row) string { return cpuList(r.usage.Allowed) }},
		{"cpus_used", func(r row) string { return cpuList(r.usage.Used) }},
		{"l3_groups_used", func(r row) string { return count(r.usage.Caches) }},
		{"numa_nodes_used", func(r row) string { return count(r.usage.NUMANodes) }},
		{"idle_cpu_percent", func(r row) string { return decimal(value(r.usage.IdleCPU)) }},
		{"worker_idle_seconds", ofJob(func(j Job) string { return decimal(value(j.Waited)) })},
		{"requests_per_second", ofService(func(s Service) float64 { return s.RequestRate })},
		{"gigabytes_per_second", ofService(func(s Service) float64 { return s.Gigabytes })},
		{"p50_ms", ofService(func(s Service) float64 { return s.at(50) })},
		{"p90_ms", ofService(func(s Service) float64 { return s.at(90) })},
		{"p99_ms", ofService(func(s Service) float64 { return s.at(99) })},
		{"hit_rate_percent", ofService(func(s Service) float64 { return value(s.HitRate) })},
		{"errors", ofService(func(s Service) float64 { return float64(s.Errors) })},
		{"connect_errors", ofService(func(s Service) float64 { return float64(s.ConnectErrors) })},
		{"note", func(r row) string { return text(r.note) }},
	}
)

var capital = regexp.MustCompile(`[A-Z]`)

// WriteCSV writes a row for each job and each service, and one for each trial or setting that came to nothing.
func (r Run) WriteCSV(w io.Writer) error {
	var factors []column
	for _, sweep := range r.Sweeps {
		listed := sweep.Factors
		if sweep.Implied["limit"] != "" {
			listed = slices.Concat(listed, []Factor{{Name: "limit"}})
		}
		for _, factor := range listed {
			name := strings.ToLower(capital.ReplaceAllString(factor.Name, "_$0"))
			if !slices.ContainsFunc(factors, func(c column) bool { return c.name == name }) {
				factors = append(factors, column{name, func(r row) string { return text(cmp.Or(r.setting.Levels[factor.Name], r.sweep.Implied[factor.Name])) }})
			}
		}
	}
	columns, out := slices.Concat(leading, factors, trailing), csv.NewWriter(w)
	line := func(cell func(column) string) {
		cells := make([]string, len(columns))
		for i, c := range columns {
			cells[i] = cell(c)
		}
		_ = out.Write(cells) // Error has it
	}
	line(func(c column) string { return c.name })
	for _, row := range r.rows() {
		line(func(c column) string { return c.of(row) })
	}
	out.Flush()
	return out.Error()
}

func (r Run) rows() []row {
	var rows []row
	settings := make([]map[string]Setting, len(r.Sweeps))
	for i, sweep := range r.Sweeps {
		settings[i] = map[string]Setting{}
		for _, setting := range sweep.Settings {
			if settings[i][setting.Name] = setting; setting.Unrunnable != "" {
				rows = append(rows, row{sweep: sweep, setting: setting, kind: "setting", status: "unrunnable", note: setting.Unrunnable})
			}
		}
	}
	for _, t := range r.Trials {
		add := func(next row, failure string) {
			next.sweep, next.setting, next.trial, next.status = r.Sweeps[t.Sweep], settings[t.Sweep][t.Setting], t, "ok"
			if failure != "" {
				next.status, next.note = "failed", failure
			}
			rows = append(rows, next)
		}
		for i := range t.Jobs {
			add(row{kind: "job", number: i + 1, usage: t.Jobs[i].Usage, job: &t.Jobs[i]}, cmp.Or(t.Jobs[i].Error, t.Failure()))
		}
		if t.Service != nil {
			add(row{kind: "service", usage: t.Service.Usage, service: t.Service, note: t.Service.Note}, t.Failure())
		} else if t.Error != "" {
			add(row{kind: "trial", usage: Usage{Start: t.Start, End: t.Start.Add(time.Duration(t.Seconds * float64(time.Second)))}}, t.Error)
		}
	}
	return rows
}

// text keeps a spreadsheet from taking a name or a message for a formula.
func text(s string) string {
	if s != "" && strings.ContainsRune("=+-@\t\r", rune(s[0])) {
		return "'" + s
	}
	return s
}

// cpuList spells out every CPU, since a spreadsheet reads 1-3 as a date and 0,1 as a fraction.
func cpuList(list string) string {
	cpus, _ := cpuset.Parse(list)
	return strings.Trim(fmt.Sprint(cpus.List()), "[]")
}

func count[T int | int64](n T) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(int64(n), 10)
}

func decimal(v float64) string {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return ""
	}
	return strconv.FormatFloat(math.Round(v*1e6)/1e6, 'f', -1, 64)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}
