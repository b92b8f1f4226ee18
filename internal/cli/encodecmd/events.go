package encodecmd

import (
	"math"

	"headroom/internal/cli/setting"
	"headroom/internal/encode"
	"headroom/internal/encode/progress"
	"headroom/internal/text/diag"
)

// event is a line of --progress json. Event says which of the other fields it has.
type event struct {
	// Event is progress, stage, note, waiting, transfer, output, skipped or failure.
	Event  string `json:"event"`
	Source string `json:"source,omitempty"`
	// Path says which output a stage or a note is about, where the source has several.
	Path     string         `json:"path,omitempty"`
	Progress *eventProgress `json:"progress,omitempty"`
	Stage    encode.Stage   `json:"stage,omitempty"`
	Note     *diag.Notice   `json:"note,omitempty"`
	Message  string         `json:"message,omitempty"`
	Output   *output        `json:"output,omitempty"`
	Skipped  *skipped       `json:"skipped,omitempty"`
	Failure  *failure       `json:"failure,omitempty"`
}

// Event is a value of the type that --progress json prints before the summary.
func Event() any { return event{} }

type eventProgress struct {
	// Done runs from 0 to 1. FPS and SecondsLeft are 0 until they can be estimated.
	Done        float64 `json:"done"`
	FPS         float64 `json:"fps"`
	SecondsLeft float64 `json:"seconds_left"`
	Files       int     `json:"files"`
	FilesEnded  int     `json:"files_ended"`
}

func newProgress(s progress.Status) *eventProgress {
	return &eventProgress{math.Floor(s.Done*1e4) / 1e4, math.Round(s.FPS*10) / 10, math.Round(s.Left.Seconds()), s.Files, s.Ended}
}

func newEvent(e encode.Event) event {
	line := event{Source: e.Source, Path: e.Output}
	switch r := e.Result; {
	case e.Kind == encode.Entered:
		line.Event, line.Stage = "stage", e.Stage
	case e.Kind == encode.Noted:
		line.Event, line.Note = "note", new(inFlags(e.Note, e.Source))
	case e.Kind == encode.Waiting:
		line.Event, line.Message = "waiting", setting.InFlags(e.Note.Message)
	case e.Kind == encode.Moving:
		line.Event, line.Message = "transfer", e.Note.Message
	case r.Err != nil:
		line.Event, line.Failure = "failure", new(newFailure(*r))
	case !r.Made():
		line.Event, line.Skipped = "skipped", new(newSkipped(*r))
	default:
		line.Event, line.Output = "output", new(newOutput(*r))
	}
	return line
}

// inFlags words a notice's message for the command line. Its field stays the path, which is the same wherever it is shown.
func inFlags(n diag.Notice, names ...string) diag.Notice {
	n.Message = setting.InFlags(n.Message, names...)
	return n
}
