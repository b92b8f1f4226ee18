package queue

import (
	"context"
	"errors"

	"headroom/internal/serve/resource"
)

// Task is one attempt at a job.
type Task struct {
	ID string
	// Request has its secrets, and the exact bytes of its source's name. Its Priority is Idle where a schedule allows no more.
	resource.Request
	// Library is the ID of the one that the source is a file of, if any.
	Library string
	// Peers are the sources of the jobs that run beside it at its priority, or are about to.
	Peers []string
	// Journal is what earlier attempts gave to Append, which returns once an entry is on the disk.
	Journal [][]byte
	Append  func(entry []byte) error
}

// Runner does the jobs. Any attempt may be the second, after a kill at any point of the first.
type Runner interface {
	// Run returns once nothing of the attempt is running. The cause of its context's end is ErrShutdown where the server is stopping.
	Run(ctx context.Context, task Task, tell func(resource.Progress)) resource.Outcome
	// Discard removes what the attempts of a job have left for the next, when there will be none. No attempt is running.
	// The task has only its ID and its Journal.
	Discard(ctx context.Context, task Task) error
}

// ErrShutdown ends the attempts of a server that is stopping.
var ErrShutdown = errors.New("the server is stopping")
