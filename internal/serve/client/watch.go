package client

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"headroom/internal/encode"
	"headroom/internal/encode/job"
	"headroom/internal/encode/outcome"
	"headroom/internal/encode/progress"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/internal/video/rule"
)

// silence is how long jobs may wait for their turn unremarked.
const silence = 5 * time.Second

var holds = map[string]string{
	resource.WaitsPaused:       "the job is paused; 'headroom jobs resume' lets it go on",
	resource.WaitsServerPaused: "the server is paused",
	resource.WaitsLibraryHeld:  "the job's library is paused, or its folder is missing",
	resource.WaitsHours:        "it is outside the working hours, which only an urgent job ignores",
	resource.WaitsRetry:        "an attempt has failed, and the server will try again",
}

// Watch follows jobs, and gives them as they last were. listen hears the events that the engine would give, one at a time.
func (c *Client) Watch(ctx context.Context, jobs []resource.Job, listen func(encode.Event)) ([]resource.Job, error) {
	w := &watch{jobs: slices.Clone(jobs), places: map[string]int{}, listen: listen, told: map[string]bool{}}
	for i, j := range jobs {
		w.places[j.ID] = i
	}
	began := time.Now()
	defer progress.Tick(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		moves := func(j resource.Job) bool { return j.State != resource.Queued || j.Waiting != "" || j.Attempts > 0 }
		if time.Since(began) > silence && !slices.ContainsFunc(w.jobs, moves) {
			w.wait("it is queued behind other jobs; see 'headroom jobs'")
		}
		w.tell(encode.Event{Kind: encode.Progress})
	})()
	err := c.follow(ctx, jobs, w.change, func(err error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.wait(err.Error())
	})
	return w.jobs, err
}

type watch struct {
	mu     sync.Mutex
	jobs   []resource.Job
	places map[string]int
	listen func(encode.Event)
	// told holds the reasons for waiting that the listener has heard, and most is the highest progress so far.
	told map[string]bool
	most float64
}

func (w *watch) change(now resource.Job) {
	w.mu.Lock()
	defer w.mu.Unlock()
	was, is := *cmp.Or(w.jobs[w.places[now.ID]].Progress, new(resource.Progress)), *cmp.Or(now.Progress, new(resource.Progress))
	w.jobs[w.places[now.ID]] = now
	if now.State == resource.Queued && now.Error != nil {
		w.wait(now.Error.Message)
	}
	if w.wait(cmp.Or(holds[now.Waiting], is.Message)); is.Stage != "" && (is.Stage != was.Stage || is.Source != was.Source) {
		w.tell(encode.Event{Kind: encode.Entered, Source: resource.UnescapePath(cmp.Or(is.Source, now.Source)), Stage: encode.Stage(is.Stage)})
	}
	for _, r := range Results(now) {
		for _, note := range r.Notes {
			w.tell(encode.Event{Kind: encode.Noted, Source: r.Source, Note: note})
		}
		w.tell(encode.Event{Kind: encode.Ended, Source: r.Source, Result: &r})
	}
	if all := now.Made + now.Skipped + now.Failures; now.State.Ended() && len(now.Results) == resource.MostResults && all > len(now.Results) {
		const partial = "the summary counts only the %d results that the server keeps; in all, job %s made %d, skipped %d and failed on %d"
		w.tell(encode.Event{Kind: encode.Noted, Note: diag.New(diag.InputIgnored, partial, len(now.Results), now.ID, now.Made, now.Skipped, now.Failures)})
	}
}

func (w *watch) wait(reason string) {
	if reason != "" && !w.told[reason] {
		w.told[reason] = true
		w.tell(encode.Event{Kind: encode.Waiting, Note: diag.Notice{Message: reason}})
	}
}

// tell adds the progress of all jobs, each of which counts the same.
func (w *watch) tell(e encode.Event) {
	var done, perSecond float64
	s := &e.Status
	for _, j := range w.jobs {
		switch p := j.Progress; {
		case j.State.Ended():
			count := max(1, j.Made+j.Skipped+j.Failures)
			done, s.Files, s.Ended = done+1, s.Files+count, s.Ended+count
		case p == nil:
			s.Files++
		default:
			if done, s.Files, s.Ended, s.FPS = done+p.Done, s.Files+max(1, p.Files), s.Ended+p.FilesEnded, s.FPS+p.FPS; p.SecondsLeft > 0 {
				perSecond += (1 - p.Done) / p.SecondsLeft
			}
		}
	}
	if total := float64(len(w.jobs)); total > 0 {
		if w.most = max(w.most, done/total); perSecond > 0 {
			s.Left = time.Duration((total - done) / perSecond * float64(time.Second))
		}
	}
	s.Done = w.most
	w.listen(e)
}

// refusals are the user's faults, of those that end a job before it has results.
var refusals = []diag.Code{diag.InvalidRequest, diag.InvalidRecipe, diag.OutsideRoots, diag.HostNotAllowed, diag.FFmpegUnusable}

// Results are those of a job that has ended, as the engine gave them. One that did not succeed has a failure among them.
func Results(j resource.Job) (results []encode.Result) {
	if !j.State.Ended() {
		return nil
	}
	kept := j.Results
	switch whole := (resource.Result{Source: j.Source, Output: j.Output, Error: j.Error}); {
	case j.State == resource.Cancelled:
		whole.Error = new(diag.New(diag.Cancelled, "its job was cancelled"))
		kept = append(slices.DeleteFunc(slices.Clone(kept), func(r resource.Result) bool { return r.Error != nil && r.Error.Code == diag.Cancelled }), whole)
	case j.State == resource.Failed && !slices.ContainsFunc(kept, func(r resource.Result) bool { return r.Error != nil }):
		whole.Error = cmp.Or(j.Error, new(diag.New(diag.Failed, "its job has failed")))
		whole.Refused = slices.Contains(refusals, whole.Error.Code)
		kept = append(slices.Clone(kept), whole)
	}
	outputs := map[string]int{}
	for _, r := range kept {
		outputs[r.Source]++
	}
	for _, r := range kept {
		result := encode.Result{
			Source: resource.UnescapePath(r.Source), Output: resource.UnescapePath(r.Output), OneOfSeveral: outputs[r.Source] > 1 && r.Output != "",
			Skipped: *cmp.Or(r.Skipped, new(diag.Notice)), Notes: r.Notes, Replaced: r.Replaced,
			Summary: outcome.Summary{
				Codec: r.Codec, Frames: r.Frames, Chunks: r.Chunks, Reused: r.Reused, Duration: time.Duration(r.Seconds * float64(time.Second)),
				SourceBytes: r.SourceBytes, Bytes: r.Bytes, Details: r.Details,
			},
		}
		if r.Rule != "" {
			result.Rule = &rule.Verdict{Rule: rule.Rule{Name: r.Rule}, Reasons: []string{"the server has matched it"}}
		}
		if r.Error != nil {
			if result.Err = r.Error.Err(); r.Refused {
				result.Err = job.Refuse(r.Error.Code, result.Err)
			}
		}
		results = append(results, result)
	}
	return results
}
