package encode

import (
	"sync"

	"headroom/internal/encode/progress"
	"headroom/internal/text/diag"
)

// Stage is a step on a source's way. Scripts rely on the values.
type Stage string

// The stages, in order.
const (
	PlanStage    Stage = "plan"
	EncodeStage  Stage = "encode"
	JoinStage    Stage = "join"
	VerifyStage  Stage = "verify"
	PublishStage Stage = "publish"
)

// Kind says what has happened, and so which of an Event's fields are set.
type Kind int

// The kinds.
const (
	// Progress comes four times a second.
	Progress Kind = iota
	// Entered has a Source and its Stage.
	Entered
	// Noted has a Note, and its Source unless it holds for all.
	Noted
	// Ended has a Source and its Result.
	Ended
	// Waiting and Moving come only from a cluster. Their Note's message says what holds the job up, or which file is on its way.
	Waiting
	Moving
)

// Event is something that has happened to a job. Each has the job's Status at that moment.
type Event struct {
	Kind   Kind
	Status progress.Status
	Source string
	// Output tells the outputs of a source apart, where it has several.
	Output string
	Stage  Stage
	Note   diag.Notice
	Result *Result
}

// events takes a job's events to its listener, one at a time.
type events struct {
	tracker progress.Tracker
	mu      sync.Mutex
	listen  func(Event)
}

func (e *events) tell(event Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if event.Status = e.tracker.Status(); e.listen != nil {
		e.listen(event)
	}
	if event.Kind == Ended { // no sooner, so that no refusal is remembered that was never told of
		event.Result.memo.Settle(event.Result.Err)
	}
}
