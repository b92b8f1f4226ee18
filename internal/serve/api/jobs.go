package api

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"headroom/internal/serve/confine"
	"headroom/internal/serve/queue"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

type jobRoutes struct {
	queue  *queue.Queue
	bounds *confine.Bounds
}

type jobPath struct {
	ID string `path:"id" maxLength:"64"`
}

func jobOperation(method, path, id, summary, description string) huma.Operation {
	return huma.Operation{Method: method, Path: "/v1/jobs" + path, OperationID: id, Summary: summary, Description: description, Tags: []string{"jobs"}}
}

func registerJobs(api huma.API, q *queue.Queue, bounds *confine.Bounds) {
	j := jobRoutes{q, bounds}
	huma.Register(api, creating[resource.Job](api, jobOperation(http.MethodPost, "", "submit-job", "Submit a job",
		"The job is on the disk by the time of the answer.")), j.submit)
	batch := jobOperation(http.MethodPost, "/batch", "submit-batch", "Submit several jobs", "All are accepted, or none. An error's item says which is at fault.")
	batch.MaxBodyBytes = mostBatchBytes
	huma.Register(api, creating[resource.JobList](api, batch), j.submitBatch)
	huma.Register(api, jobOperation(http.MethodGet, "", "list-jobs", "List jobs",
		"Jobs that have not ended come in the order that they run in, those that have with the last to end first, and both together with the newest first."), j.list)

	act := func(op huma.Operation, do func(context.Context, string) (resource.Job, error)) {
		huma.Register(api, op, func(ctx context.Context, in *jobPath) (*answer[resource.Job], error) { return reply(do(ctx, in.ID)) })
	}
	act(jobOperation(http.MethodGet, "/{id}", "get-job", "Get a job", ""), q.Get)
	act(jobOperation(http.MethodPost, "/{id}/pause", "pause-job", "Pause a job", "One that is running stops, and keeps its chunks and its place."), q.Pause)
	act(jobOperation(http.MethodPost, "/{id}/resume", "resume-job", "Resume a job", ""), q.Resume)
	act(jobOperation(http.MethodPost, "/{id}/cancel", "cancel-job", "Cancel a job",
		"Its chunks are removed. One that is just publishing its output may succeed instead."), q.Cancel)
	// Its paths are checked anew as it starts, as any job's are.
	act(jobOperation(http.MethodPost, "/{id}/retry", "retry-job", "Retry a job",
		"One that has failed or was cancelled is queued again, under the same ID."), q.Retry)
	huma.Register(api, jobOperation(http.MethodPost, "/{id}/move", "move-job", "Move a job in the queue", ""), j.move)
	huma.Register(api, jobOperation(http.MethodDelete, "/{id}", "delete-job", "Delete the record of a job that has ended", "Its outputs stay."),
		func(ctx context.Context, in *jobPath) (*struct{}, error) { return nil, problem(q.Delete(ctx, in.ID)) })
}

// creating describes an operation that answers with 201, or with 200 where an idempotency key shows that there is nothing to make.
func creating[T any](api huma.API, op huma.Operation) huma.Operation {
	op.DefaultStatus = http.StatusCreated
	op.Responses = map[string]*huma.Response{"200": {
		Description: "The idempotency key was known, and nothing new is queued.",
		Content:     map[string]*huma.MediaType{"application/json": {Schema: api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")}},
	}}
	return op
}

func createdStatus(fresh bool) int {
	if fresh {
		return http.StatusCreated
	}
	return http.StatusOK
}

type submitInput struct {
	Key  string `header:"Idempotency-Key" maxLength:"255" doc:"In place of the field idempotencyKey."`
	Body resource.Request
}

type submitOutput struct {
	Status   int
	Location string `header:"Location" doc:"The job's address, relative to the request's."`
	Body     resource.Job
}

// unquoted takes a key as the IETF's draft writes it, or bare as most clients do.
func unquoted(key string) string { return strings.Trim(key, `"`) }

func (j jobRoutes) submit(ctx context.Context, in *submitInput) (*submitOutput, error) {
	if key := unquoted(in.Key); in.Body.IdempotencyKey == "" {
		in.Body.IdempotencyKey = key
	} else if key != "" && in.Key != in.Body.IdempotencyKey && key != in.Body.IdempotencyKey {
		return nil, problem(diag.Errorf(diag.InvalidRequest, "`idempotencyKey` and the header Idempotency-Key differ; send one of them"))
	}
	submission, err := j.admit(ctx, in.Body)
	if err != nil {
		return nil, problem(err)
	}
	jobs, fresh, err := j.queue.Submit(ctx, submission)
	if err != nil {
		return nil, problem(withoutItem(err))
	}
	return &submitOutput{createdStatus(fresh), "jobs/" + jobs[0].ID, jobs[0]}, nil
}

// admit lets a repeated request pass whatever has changed: the first may have replaced its source.
func (j jobRoutes) admit(ctx context.Context, given resource.Request) (queue.Submission, error) {
	admitted, err := j.bounds.Admit(given)
	if err != nil && j.queue.Repeated(ctx, given) {
		admitted, err = given, nil
	}
	return queue.Submission{Request: admitted, Given: &given}, err
}

type batchInput struct {
	Key  string `header:"Idempotency-Key" maxLength:"250" doc:"Each job without a key of its own gets this one, with a slash and its index."`
	Body resource.Batch
}

type batchOutput struct {
	Status int
	Body   resource.JobList
}

func (j jobRoutes) submitBatch(ctx context.Context, in *batchInput) (*batchOutput, error) {
	if n := len(in.Body.Jobs); n > mostBatchJobs {
		return nil, resource.NewProblem(http.StatusRequestEntityTooLarge,
			diag.New(diag.LimitExceeded, "`jobs` has %d requests, and a batch holds at most %d; send them in several", n, mostBatchJobs))
	}
	all := make([]queue.Submission, len(in.Body.Jobs))
	for i, request := range in.Body.Jobs {
		if key := unquoted(in.Key); key != "" && request.IdempotencyKey == "" {
			request.IdempotencyKey = fmt.Sprintf("%s/%d", key, i)
		}
		if ctx.Err() != nil {
			return nil, problem(ctx.Err())
		}
		var err error
		if all[i], err = j.admit(ctx, request); err != nil {
			return nil, problem(resource.ItemError{Index: i, Err: err})
		}
	}
	jobs, fresh, err := j.queue.Submit(ctx, all...)
	if err != nil {
		return nil, problem(err)
	}
	return &batchOutput{createdStatus(fresh), resource.JobList{Jobs: jobs}}, nil
}

type listJobsInput struct {
	States   []resource.State  `query:"state" enum:"queued,running,succeeded,failed,cancelled" doc:"One or more, with commas between."`
	Library  string            `query:"library" maxLength:"64" doc:"A library's ID."`
	Search   string            `query:"search" maxLength:"1000" doc:"Words, each of which a job's ID, names or error must hold."`
	Priority resource.Priority `query:"priority" enum:"urgent,high,normal,low,idle"`
	Limit    int               `query:"limit" minimum:"1" maximum:"500" default:"50"`
	Cursor   string            `query:"cursor" maxLength:"200" doc:"What the page before gave as next."`
}

func (j jobRoutes) list(ctx context.Context, in *listJobsInput) (*answer[resource.JobList], error) {
	jobs, next, err := j.queue.List(ctx, queue.Filter{
		States: in.States, Library: in.Library, Search: in.Search, Priority: in.Priority, Cursor: in.Cursor, Limit: in.Limit,
	})
	return reply(resource.JobList{Jobs: jobs, Next: next}, err)
}

type moveInput struct {
	ID   string `path:"id" maxLength:"64"`
	Body resource.Move
}

func (j jobRoutes) move(ctx context.Context, in *moveInput) (*answer[resource.Job], error) {
	return reply(j.queue.Move(ctx, in.ID, in.Body.Priority, in.Body.Before))
}
