package record

import (
	"math"
	"slices"
	"time"

	"headroom/internal/lab/stats"
)

// Measure is one figure of a trial.
type Measure struct {
	// Name is as a study file spells it.
	Name, Label, Unit string
	// Lower says that less is better.
	Lower bool
	// Service says that it is of a service. The others are of encodes, but for idle CPU, which is of both.
	Service bool
	of      func(Outcome) float64
}

// The measures.
var (
	FPS        = Measure{Name: "fps", Label: "Throughput of all jobs together", Unit: "fps", of: throughput}
	JobFPS     = Measure{Name: "jobFPS", Label: "Speed of one job", Unit: "fps a job", of: jobFPS}
	CoreFPS    = Measure{Name: "coreFPS", Label: "Speed per core", Unit: "fps a CPU", of: coreFPS}
	JobRate    = Measure{Name: "jobs", Label: "Jobs done", Unit: "jobs in 30 s", of: jobRate}
	WorkerIdle = Measure{Name: "workerIdle", Label: "Time that workers waited for a job", Unit: "% of workers' time idle", Lower: true, of: workerIdle}
	IdleCPU    = Measure{Name: "idleCPU", Label: "Idle CPU", Unit: "% of CPU idle", Lower: true, of: idleCPU}
	Requests   = Measure{Name: "requests", Label: "Requests answered", Unit: "requests/s", Service: true, of: served(func(s Service) float64 { return s.RequestRate })}
	Gigabytes  = Measure{Name: "gigabytes", Label: "Data served", Unit: "GB/s", Service: true, of: served(func(s Service) float64 { return s.Gigabytes })}
	P50        = latency("p50", 50)
	P90        = latency("p90", 90)
	P99        = latency("p99", 99)
	HitRate    = Measure{Name: "hitRate", Label: "Cache hits", Unit: "% hits", Service: true, of: served(func(s Service) float64 { return value(s.HitRate) })}

	Measures = []Measure{FPS, JobFPS, CoreFPS, JobRate, WorkerIdle, IdleCPU, Requests, Gigabytes, P50, P90, P99, HitRate}
)

// MeasureNamed finds one of Measures.
func MeasureNamed(name string) (Measure, bool) {
	if at := slices.IndexFunc(Measures, func(m Measure) bool { return m.Name == name }); at >= 0 {
		return Measures[at], true
	}
	return Measure{}, false
}

// Of is NaN for a trial that failed, or that has no such figure.
func (m Measure) Of(t Trial) float64 {
	if v := m.of(t.Outcome); t.Failure() == "" && !math.IsInf(v, 0) {
		return v
	}
	return math.NaN()
}

// Mean sums up the rounds. A latency's is geometric: one stall can make a round's tail fifty times the others'.
func (m Measure) Mean(sample map[int]float64) stats.Interval {
	values := Values(sample)
	if latency := m.Service && m.Lower; latency && !slices.Contains(values, 0) {
		return stats.GeometricMean(values)
	}
	return stats.Mean(values)
}

func value(optional *float64) float64 {
	if optional == nil {
		return math.NaN()
	}
	return *optional
}

func served(of func(Service) float64) func(Outcome) float64 {
	return func(o Outcome) float64 {
		if o.Service == nil {
			return math.NaN()
		}
		return of(*o.Service)
	}
}

func latency(name string, percent float64) Measure {
	return Measure{Name: name, Label: "Latency at " + name, Unit: "ms at " + name, Lower: true, Service: true,
		of: served(func(s Service) float64 { return s.at(percent) })}
}

func (s Service) at(percent float64) float64 {
	if at := slices.IndexFunc(s.Latency, func(p Percentile) bool { return p.Percent == percent }); at >= 0 {
		return s.Latency[at].Milliseconds
	}
	return math.NaN()
}

// sum is NaN of no jobs.
func (o Outcome) sum(of func(Job) float64) float64 {
	if len(o.Jobs) == 0 {
		return math.NaN()
	}
	total := 0.0
	for _, job := range o.Jobs {
		total += of(job)
	}
	return total
}

// span runs from the first job's start to the last one's end.
func (o Outcome) span() float64 {
	var first, last time.Time
	for i, job := range o.Jobs {
		if i == 0 || job.Start.Before(first) {
			first = job.Start
		}
		if job.End.After(last) {
			last = job.End
		}
	}
	return last.Sub(first).Seconds()
}

func throughput(o Outcome) float64 {
	if o.Service != nil {
		return value(o.Service.FPS)
	}
	return o.sum(func(j Job) float64 { return float64(j.Frames) }) / o.span()
}

func jobFPS(o Outcome) float64 { return o.sum(Job.FPS) / float64(len(o.Jobs)) }

// coreFPS charges the CPUs that were asked for or those that were used, whichever is more: a job without a limit takes what it finds.
func coreFPS(o Outcome) float64 {
	cpus := o.CPUs
	if used := o.sum(func(j Job) float64 { return value(j.CPU) }) / o.span(); used > cpus {
		cpus = used
	}
	return throughput(o) / cpus
}

func jobRate(o Outcome) float64 { return 30 * o.sum(func(Job) float64 { return 1 }) / o.span() }

// workerIdle leaves out each worker's first job, so that a short trial gives the share that an endless queue would.
func workerIdle(o Outcome) float64 {
	var idle, busy float64
	for _, job := range o.Jobs {
		if job.Waited != nil {
			idle, busy = idle+*job.Waited, busy+job.Seconds()
		}
	}
	return 100 * idle / (idle + busy)
}

func idleCPU(o Outcome) float64 {
	if o.Service != nil {
		return value(o.Service.IdleCPU)
	}
	return value(o.Timeline.Idle(0, o.Timeline.Length()))
}

// FPSDuring is the frames encoded in each second of a span of load. A job that lies partly outside it counts by the
// CPU time that it had inside, since the load slows it; only where that is not known, by the clock.
func FPSDuring(jobs []Job, span Usage) float64 {
	frames := 0.0
	for _, job := range jobs {
		from, to := max(0, job.Start.Sub(span.Start).Seconds()), min(span.Seconds(), job.End.Sub(span.Start).Seconds())
		if job.Loaded != nil {
			frames += float64(job.Frames) * *job.Loaded
		} else if to > from {
			frames += job.FPS() * (to - from)
		}
	}
	return frames / span.Seconds()
}
