// Package record is what an experiment measured, and how that is stored.
//
// A run has sweeps. A sweep has settings, each a level of every factor. A setting has a trial in each
// round, and a trial has jobs, a service under load, or both. The trial is the unit of the statistics.
package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"headroom/internal/text/diag"
)

// Version is the format of a results directory.
const Version = 1

// Run is a whole experiment.
type Run struct {
	Version int    `json:"version"`
	Title   string `json:"title"`
	// Design is a hash of all in the study that two of its trials must have in common.
	Design string  `json:"design"`
	Rounds int     `json:"rounds"`
	Setup  Facts   `json:"setup"`
	Sweeps []Sweep `json:"sweeps"`
	// Notes are what a reader should know before trusting the figures.
	Notes []diag.Notice `json:"notices,omitempty"`
	// Trials are stored apart, one by one.
	Trials []Trial `json:"-"`
}

// Failed counts the trials that did.
func (r Run) Failed() int {
	return len(slices.DeleteFunc(slices.Clone(r.Trials), func(t Trial) bool { return t.Failure() == "" }))
}

// Facts describe a set-up: hardware, versions and workload.
type Facts map[string]string

// These start the names of the facts about files that a study names. Trials of other files are of another workload.
const (
	SourceFact = "encode: source "
	ChartFact  = "service: chart's files"
)

// Difference is a fact that two set-ups do not share. A side that lacks it is "".
type Difference struct {
	Fact string `json:"fact"`
	A    string `json:"a"`
	B    string `json:"b"`
}

// Differences lists, by name, every fact in which b differs from a.
func Differences(a, b Facts) []Difference {
	both, differences := Facts{}, []Difference{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if a[name] != b[name] {
			differences = append(differences, Difference{name, a[name], b[name]})
		}
	}
	return differences
}

// Sweep is one question: all combinations of some factors.
type Sweep struct {
	Title   string `json:"title"`
	Measure string `json:"measure"`
	// Factors include those with one level.
	Factors  []Factor  `json:"factors"`
	Settings []Setting `json:"settings"`
	Search   *Search   `json:"search,omitempty"`
	// Implied is what the factors' levels do not show: the limit where it is a default, and what each named set of values holds.
	Implied Facts `json:"implied,omitempty"`
}

// Factor is something that a study sets. Its first level is the one that the others are held against.
type Factor struct {
	Name   string   `json:"name"`
	Levels []string `json:"levels"`
}

// Setting is a level of each factor.
type Setting struct {
	// Name has the factors that vary.
	Name   string            `json:"name"`
	Levels map[string]string `json:"levels"`
	// Unrunnable says why the machine or the cluster cannot run it, if so.
	Unrunnable string `json:"unrunnable,omitempty"`
}

// Varied are the factors with more than one level.
func (s Sweep) Varied() []Factor {
	return slices.DeleteFunc(slices.Clone(s.Factors), func(f Factor) bool { return len(f.Levels) < 2 })
}

// Name spells the levels of the factors that vary, but for those left out: "threads 2, limit pinned".
func (s Sweep) Name(levels map[string]string, without ...string) string {
	var parts []string
	for _, factor := range s.Varied() {
		if !slices.Contains(without, factor.Name) {
			parts = append(parts, factor.Name+" "+levels[factor.Name])
		}
	}
	return strings.Join(parts, ", ")
}

// Trial is one setting, run once.
type Trial struct {
	Sweep   int    `json:"sweep"`
	Setting string `json:"setting"`
	// Round counts from 1.
	Round int       `json:"round"`
	Start time.Time `json:"start"`
	// Seconds includes setting up and clearing away.
	Seconds float64 `json:"seconds"`
	Outcome
	Error string `json:"error,omitempty"`
}

// Outcome is what a trial measured.
type Outcome struct {
	// Workers is how many jobs ran at once, and CPUs what they asked for together.
	Workers  int      `json:"workers,omitempty"`
	CPUs     float64  `json:"cpus,omitempty"`
	Jobs     []Job    `json:"jobs,omitempty"`
	Service  *Service `json:"service,omitempty"`
	Timeline Timeline `json:"timeline,omitempty"`
}

// Failure is why a trial, or the first of its jobs that failed, did so. Such a trial counts in no figure.
func (t Trial) Failure() string {
	if at := slices.IndexFunc(t.Jobs, func(j Job) bool { return j.Error != "" }); t.Error == "" && at >= 0 {
		return t.Jobs[at].Error
	}
	return t.Error
}

// Usage is where and when a process ran, and what it took. What could not be read is left out.
type Usage struct {
	Node      string    `json:"node"`
	Pod       string    `json:"pod,omitempty"`
	Start     time.Time `json:"start"`
	End       time.Time `json:"end"`
	CPU       *float64  `json:"cpu_seconds,omitempty"`
	Throttled *float64  `json:"throttled_seconds,omitempty"`
	Peak      int64     `json:"peak_memory_bytes,omitempty"`
	// Allowed are the CPUs that it might run on, and Used those on which it was seen running.
	Allowed string `json:"cpus_allowed,omitempty"`
	Used    string `json:"cpus_used,omitempty"`
	// Caches and NUMANodes count those of the CPUs used.
	Caches    int `json:"l3_groups_used,omitempty"`
	NUMANodes int `json:"numa_nodes_used,omitempty"`
	// IdleCPU is the node's meanwhile, in percent.
	IdleCPU *float64 `json:"idle_cpu_percent,omitempty"`
}

// Seconds is how long it ran.
func (u Usage) Seconds() float64 { return u.End.Sub(u.Start).Seconds() }

// Job is one encode.
type Job struct {
	Usage
	Worker int    `json:"worker"`
	Source string `json:"source"`
	Frames int    `json:"frames"`
	// Waited is the time from the end of the worker's previous job, if it had one, until this one's program ran.
	Waited *float64 `json:"worker_idle_seconds,omitempty"`
	// Loaded is the share of its CPU time that it had while a service beside it was under load.
	Loaded *float64 `json:"share_under_load,omitempty"`
	Error  string   `json:"error,omitempty"`
}

// FPS is the job's own speed.
func (j Job) FPS() float64 { return float64(j.Frames) / j.Seconds() }

// Service is how one answered under load.
type Service struct {
	Usage
	// RequestRate is of the good answers, and RefusalRate of those with a status of 400 or above.
	RequestRate float64 `json:"requests_per_second"`
	RefusalRate float64 `json:"refusals_per_second,omitempty"`
	Gigabytes   float64 `json:"gigabytes_per_second"`
	// Latency rises by percentile, and has the 50th, the 90th and the 99th.
	Latency       []Percentile `json:"latency"`
	HitRate       *float64     `json:"hit_rate_percent,omitempty"`
	Errors        int64        `json:"errors"`
	ConnectErrors int64        `json:"connect_errors"`
	// Note explains the errors.
	Note string `json:"note,omitempty"`
	// FPS is what was encoded beside it meanwhile, where the study has an encode.
	FPS *float64 `json:"fps,omitempty"`
}

// Fault says why the figures are not those of a service that works, if so. Refusals are quick, and would win on latency.
func (s Service) Fault() error {
	if percent := 100 * s.RefusalRate / (s.RefusalRate + s.RequestRate); percent > 1 {
		return fmt.Errorf("%.1f%% of the answers had a status of 400 or above; lighten the load, or see the service's log", percent)
	} else if s.RequestRate == 0 {
		return fmt.Errorf("no request was answered; %s", cmp.Or(s.Note, "give the load more time"))
	}
	return nil
}

// Percentile is the time within which a share of the requests was answered.
type Percentile struct {
	Percent      float64 `json:"percent"`
	Milliseconds float64 `json:"ms"`
}
