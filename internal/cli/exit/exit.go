// Package exit says with which status a command ends.
package exit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"headroom/internal/storage/bucket"
)

// The exit statuses. The same command may yet succeed after Failed; after Usage, something has to change first.
const (
	Failed      = 1
	Usage       = 2
	Interrupted = 130
)

// Status ends the program after a command has already said what went wrong.
type Status int

func (e Status) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// workError is one that came of the work, not of what was asked.
type workError struct{ error }

func (e workError) Unwrap() error { return e.error }

// Failure marks an error as not the user's. A command checks what it is given first, and returns those errors bare.
func Failure(err error) error {
	if err == nil {
		return nil
	}
	return workError{err}
}

// Resumable is an interruption, with how to go on from it.
type Resumable string

func (r Resumable) Error() string { return "interrupted; " + string(r) }

// UsersFault is false for what was marked as a Failure, and for an outage, which can meet any check.
func UsersFault(err error) bool {
	var network *net.OpError
	var server *apierrors.StatusError
	switch {
	case errors.As(err, new(workError)), errors.Is(err, bucket.ErrUnavailable), errors.Is(err, context.DeadlineExceeded):
		return false
	case errors.As(err, &network):
		return network.Op == "listen"
	case errors.As(err, &server):
		return server.ErrStatus.Code < http.StatusInternalServerError && !apierrors.IsTooManyRequests(err)
	}
	return true
}

// StatusOfAll ends a command that had several things to do, and has said how each went. end gives an item's
// error, and whether that came before any work on it.
func StatusOfAll[T any](items []T, end func(T) (refused bool, err error)) error {
	failures, refusals := 0, 0
	for _, item := range items {
		if refused, err := end(item); err != nil {
			if failures++; refused && UsersFault(err) {
				refusals++
			}
		}
	}
	switch {
	case failures == 0:
		return nil
	case refusals == len(items):
		return Status(Usage)
	}
	return Status(Failed)
}
