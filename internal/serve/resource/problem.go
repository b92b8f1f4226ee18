package resource

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"headroom/internal/text/diag"
	"headroom/internal/text/redact"
)

// Problem is the answer to a request that has failed, in the form of RFC 9457.
type Problem struct {
	Title   string    `json:"title" doc:"The name of the HTTP status."`
	Status  int       `json:"status"`
	Detail  string    `json:"detail" doc:"The message again, under the name that RFC 9457 has for it."`
	Code    diag.Code `json:"code" doc:"The kind of failure. It is stable, and listed in the reference."`
	Field   string    `json:"field,omitempty" doc:"The path of the field at fault, such as recipe.video.crf or jobs[2].source."`
	Message string    `json:"message" doc:"The cause, and the way out. It may be reworded."`
	Item    *int      `json:"item,omitempty" doc:"In a batch, the index of the request at fault, from 0."`
}

// ProblemType is a Problem's media type.
const ProblemType = "application/problem+json"

// Any other code tells of a request that was understood, and cannot be carried out.
var statuses = map[diag.Code]int{
	diag.Unauthorized:       http.StatusUnauthorized,
	diag.Forbidden:          http.StatusForbidden,
	diag.OutsideRoots:       http.StatusForbidden,
	diag.HostNotAllowed:     http.StatusForbidden,
	diag.NotFound:           http.StatusNotFound,
	diag.Conflict:           http.StatusConflict,
	diag.OutputExists:       http.StatusConflict,
	diag.OutputLocked:       http.StatusConflict,
	diag.LimitExceeded:      http.StatusTooManyRequests,
	diag.Failed:             http.StatusInternalServerError,
	diag.DataUnusable:       http.StatusInternalServerError,
	diag.Cancelled:          http.StatusServiceUnavailable,
	diag.StorageUnavailable: http.StatusServiceUnavailable,
	diag.DiskFull:           http.StatusInsufficientStorage,
}

// ProblemOf describes an error, with the status that suits its code.
func ProblemOf(err error) *Problem {
	if p, is := errors.AsType[*Problem](err); is {
		return p
	}
	notice := diag.Of(err)
	item, inBatch := errors.AsType[ItemError](err)
	if inBatch {
		notice.Field = strings.TrimSuffix(fmt.Sprintf("jobs[%d].%s", item.Index, notice.Field), ".")
		notice.Message = fmt.Sprintf("jobs[%d]: %s", item.Index, notice.Message)
	}
	p := NewProblem(cmp.Or(statuses[notice.Code], http.StatusUnprocessableEntity), notice)
	if inBatch {
		p.Item = &item.Index
	}
	return p
}

// NewProblem is for where the code alone does not give the status.
func NewProblem(status int, n diag.Notice) *Problem {
	message := redact.URLs(n.Message)
	return &Problem{Title: http.StatusText(status), Status: status, Detail: message, Code: n.Code, Field: n.Field, Message: message}
}

func (p *Problem) Error() string { return p.Message }

// Unwrap lets diag.Of find the code.
func (p *Problem) Unwrap() error { return diag.Notice{Code: p.Code, Message: p.Message}.Err() }

// GetStatus makes it an error that huma answers with.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType tells huma its media type.
func (*Problem) ContentType(string) string { return ProblemType }

// ItemError is the failure of one request in a batch.
type ItemError struct {
	Index int
	Err   error
}

func (e ItemError) Error() string { return e.Err.Error() }
func (e ItemError) Unwrap() error { return e.Err }
