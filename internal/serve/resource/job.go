package resource

import (
	"time"

	"headroom/internal/encode/outcome"
	"headroom/internal/text/diag"
)

// State is where a job is in its life.
type State string

// The states. A job that is paused, or outside working hours, is Queued.
const (
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Ended reports whether only a retry can change it.
func (s State) Ended() bool { return s != Queued && s != Running }

// Job is an accepted request, and how it has gone.
type Job struct {
	ID    string `json:"id"`
	State State  `json:"state" enum:"queued,running,succeeded,failed,cancelled"`
	Request
	Library  string     `json:"library,omitempty" doc:"The ID of the library that the source is a file of."`
	Waiting  string     `json:"waiting,omitempty" enum:"paused,server-paused,library-held,hours,retry" doc:"What holds a queued job back, if anything does but the jobs ahead of it."`
	Attempts int        `json:"attempts" doc:"How often it has been started."`
	Created  time.Time  `json:"created"`
	Started  *time.Time `json:"started,omitempty"`
	Ended    *time.Time `json:"ended,omitempty"`
	Progress *Progress  `json:"progress,omitempty" doc:"It is there while the job runs."`
	Outcome
}

// What a queued job can be Waiting for.
const (
	WaitsPaused       = "paused"
	WaitsServerPaused = "server-paused"
	WaitsLibraryHeld  = "library-held"
	WaitsHours        = "hours"
	WaitsRetry        = "retry"
)

// Outcome is what a run of a job comes to.
type Outcome struct {
	Error       *diag.Notice `json:"error,omitempty" doc:"Why it failed, and the way out. A job of several sources has the first failure."`
	Results     []Result     `json:"results,omitempty" doc:"One for each output, up to 1000; failures are kept first. A list of jobs has only the first 3."`
	Made        int          `json:"made" doc:"The number of outputs that were written."`
	Skipped     int          `json:"skipped" doc:"The number that were not needed."`
	Failures    int          `json:"failures" doc:"The number that failed."`
	SourceBytes int64        `json:"sourceBytes" doc:"The size of the sources that got an output."`
	Bytes       int64        `json:"bytes" doc:"The size of those outputs."`
	Transcodes  []string     `json:"transcodes,omitempty" doc:"Its Transcodes' names, in a cluster."`
}

// MostResults is the number that a job keeps, and ListedResults the number that it has in a list.
const (
	MostResults   = 1000
	ListedResults = 3
)

// Result is how one output of a source went.
type Result struct {
	Source      string          `json:"source"`
	Output      string          `json:"output,omitempty"`
	Error       *diag.Notice    `json:"error,omitempty"`
	Refused     bool            `json:"refused,omitempty" doc:"It failed before any work was done on it."`
	Skipped     *diag.Notice    `json:"skipped,omitempty" doc:"Why no output was needed."`
	Notes       []diag.Notice   `json:"notes,omitempty"`
	Rule        string          `json:"rule,omitempty" doc:"The rule that took the source."`
	Replaced    bool            `json:"replaced,omitempty" doc:"The source is gone."`
	Codec       string          `json:"codec,omitempty"`
	Frames      int             `json:"frames,omitempty"`
	Chunks      int             `json:"chunks,omitempty"`
	Reused      int             `json:"reused,omitempty" doc:"The chunks that an earlier attempt left."`
	Seconds     float64         `json:"seconds,omitempty" doc:"The length of the video."`
	SourceBytes int64           `json:"sourceBytes,omitempty"`
	Bytes       int64           `json:"bytes,omitempty"`
	Details     outcome.Details `json:"details,omitzero"`
}

// Progress is how far a running job is.
type Progress struct {
	Done        float64  `json:"done" doc:"From 0 to 1."`
	FPS         float64  `json:"fps" doc:"Frames a second, or 0 until that is known."`
	SecondsLeft float64  `json:"secondsLeft" doc:"It is 0 until it can be estimated."`
	Stage       string   `json:"stage,omitempty" enum:"plan,encode,join,verify,publish"`
	Source      string   `json:"source,omitempty" doc:"The file that the stage and the chunks are of."`
	Chunks      string   `json:"chunks,omitempty" doc:"A character for each chunk, in order: . waits, 0 to 9 are the tenths of one that is being encoded, and # is stored."`
	Files       int      `json:"files"`
	FilesEnded  int      `json:"filesEnded"`
	Message     string   `json:"message,omitempty" doc:"What it waits for, how far its check is, or which file is being moved."`
	Transcodes  []string `json:"transcodes,omitempty" doc:"Its Transcodes' names, in a cluster."`
}
