package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"headroom/internal/pool"
	"headroom/internal/transcode"
)

// summary is the JSON document of encode. Scripts rely on its fields: add, but never rename or remove.
type summary struct {
	Outputs  []output  `json:"outputs"`
	Failures []failure `json:"failures"`
	Workers  int       `json:"workers"`
	Threads  int       `json:"threads"`
	Pinned   bool      `json:"pinned"`
	Slots    []slot    `json:"slots"`
	Seconds  float64   `json:"seconds"`
	FPS      float64   `json:"fps"`
	Usage    usage     `json:"usage"`

	memoryBound bool
}

type output struct {
	Path         string   `json:"path"`
	Source       string   `json:"source"`
	Codec        string   `json:"codec"`
	Frames       int      `json:"frames"`
	Chunks       int      `json:"chunks"`
	ChunksReused int      `json:"chunks_reused"`
	Duration     float64  `json:"duration_seconds"`
	Bytes        int64    `json:"bytes"`
	SourceBytes  int64    `json:"source_bytes"`
	Notes        []string `json:"notes"`
	// A dry run has these two.
	Plan     []plannedChunk `json:"plan,omitempty"`
	Commands [][]string     `json:"commands,omitempty"`
}

type plannedChunk struct {
	FirstFrame int     `json:"first_frame"`
	Frames     int     `json:"frames"`
	Start      float64 `json:"start_seconds"`
}

type failure struct {
	// Source is empty where the whole request was refused.
	Source string `json:"source"`
	Error  string `json:"error"`
}

type slot struct {
	CPUs string `json:"cpus"`
	Node int    `json:"numa_node"`
}

// usage is what the run cost. A figure that the system does not give is 0.
type usage struct {
	OwnCPU    float64 `json:"own_cpu_seconds"`
	FFmpegCPU float64 `json:"ffmpeg_cpu_seconds"`
	OwnPeak   int64   `json:"own_peak_bytes"`
}

func summarize(report transcode.Report, err error, elapsed time.Duration, encoded int) summary {
	s := summary{
		Outputs: []output{}, Failures: []failure{}, Slots: []slot{},
		Workers: len(report.Slots), Threads: report.Shape.Threads, Pinned: pool.Pins, memoryBound: report.Shape.MemoryBound,
		Seconds: elapsed.Seconds(), FPS: float64(encoded) / max(elapsed.Seconds(), 1e-9), Usage: readUsage(),
	}
	if err != nil {
		s.Failures = append(s.Failures, failure{Error: err.Error()})
	}
	for _, placed := range report.Slots {
		s.Slots = append(s.Slots, slot{placed.CPUs.String(), placed.Node})
	}
	for _, result := range report.Results {
		if result.Err != nil {
			s.Failures = append(s.Failures, failure{result.Source, result.Err.Error()})
		} else {
			s.Outputs = append(s.Outputs, newOutput(result))
		}
	}
	return s
}

func newOutput(r transcode.Result) output {
	o := output{
		Path: r.Output, Source: r.Source, Codec: r.Codec, Frames: r.Frames, Chunks: r.Chunks, ChunksReused: r.Reused,
		Duration: r.Duration.Seconds(), Bytes: r.Bytes, SourceBytes: r.SourceBytes, Notes: append([]string{}, r.Notes...),
	}
	if r.Plan != nil {
		for _, task := range r.Plan.Tasks {
			o.Plan = append(o.Plan, plannedChunk{task.First, task.Frames, r.Plan.At(task.First).Seconds()})
		}
		for _, command := range r.Commands {
			o.Commands = append(o.Commands, append([]string{command.Program}, command.Args...))
		}
	}
	return o
}

func describeOutput(o output) string {
	chunks := english.Plural(o.Chunks, "chunk", "")
	if o.ChunksReused > 0 {
		chunks += fmt.Sprintf(" (%d reused)", o.ChunksReused)
	}
	return fmt.Sprintf("%s: %s of %s in %s, %s (%.0f%% of the source)", o.Path, english.Plural(o.Frames, "frame", ""), o.Codec,
		chunks, humanize.Bytes(uint64(o.Bytes)), 100*float64(o.Bytes)/float64(o.SourceBytes))
}

func (s summary) print(w io.Writer) {
	files := len(s.Outputs) + len(s.Failures)
	if len(s.Outputs) == 0 {
		return
	}
	subject := "Done"
	if files == 1 {
		fmt.Fprintln(w, printable(describeOutput(s.Outputs[0])))
	} else {
		subject = fmt.Sprintf("%d of %d files done", len(s.Outputs), files)
	}
	played := 0.0
	for _, o := range s.Outputs {
		played += o.Duration
	}
	fmt.Fprintf(w, "%s in %s: %s fps, %.1fx real time, on %s\n", subject, time.Duration(s.Seconds*float64(time.Second)).Round(100*time.Millisecond),
		rate(s.FPS), played/s.Seconds, describeShape(s.Workers, s.Threads, s.memoryBound))
	for _, f := range s.Failures {
		fmt.Fprintln(w, printable("Failed: "+f.Source))
	}
}

func describeShape(workers, threads int, memoryBound bool) string {
	text := english.Plural(workers, "worker", "") + " of " + english.Plural(threads, "CPU", "")
	if memoryBound {
		text += " (memory allows no more workers)"
	}
	return text
}
