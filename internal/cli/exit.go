package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"headroom/internal/storage/bucket"
	"headroom/internal/text/redact"
)

// The exit statuses. The same command may yet succeed after exitFailed; after exitUsage, something has to change first.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// exitStatus ends the program after a command has already said what went wrong.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// workError is one that came of the work, not of what was asked.
type workError struct{ error }

func (e workError) Unwrap() error { return e.error }

// failed marks an error as not the user's. A command checks what it is given first, and returns those errors bare.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return workError{err}
}

// resumable is an interruption, with how to go on from it.
type resumable string

func (r resumable) Error() string { return "interrupted; " + string(r) }

// usersFault is false for what was marked as failed, and for an outage, which can meet any check.
func usersFault(err error) bool {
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

// statusOfAll ends a command that had several things to do, and has said how each went. end gives an item's
// error, and whether that came before any work on it.
func statusOfAll[T any](items []T, end func(T) (refused bool, err error)) error {
	failures, refusals := 0, 0
	for _, item := range items {
		if refused, err := end(item); err != nil {
			if failures++; refused && usersFault(err) {
				refusals++
			}
		}
	}
	switch {
	case failures == 0:
		return nil
	case refusals == len(items):
		return exitStatus(exitUsage)
	}
	return exitStatus(exitFailed)
}

// watchedWriter spares the commands a check of each line that they print.
type watchedWriter struct {
	io.Writer
	mu   sync.Mutex
	used bool
	err  error
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n, err := w.Writer.Write(p)
	if w.used = w.used || len(p) > 0; w.err == nil {
		w.err = err
	}
	return n, err
}

type errorDocument struct {
	Error string `json:"error"`
}

var lineBreak = regexp.MustCompile(`\s*\n\s*`)

// withoutSecrets masks those in URLs. Where a URL holds a space, only the argument that it came from tells where it ends.
func withoutSecrets(text string, args []string) string {
	for _, arg := range args {
		text = strings.ReplaceAll(text, arg, redact.Name(arg))
	}
	return redact.URLs(text)
}

// execute runs a command line, and is the one place where an error becomes a line, a document and a status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root, out := Given(args), &watchedWriter{Writer: stdout}
	root.SetOut(out)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if out.err != nil {
		err = failed(fmt.Errorf("cannot print the result: %w", out.err))
	}
	var status exitStatus
	switch {
	case err == nil || errors.As(err, &status):
		return int(status)
	case ctx.Err() != nil:
		if status = exitInterrupted; !errors.As(err, new(resumable)) {
			err = errors.New("interrupted")
		}
	case usersFault(err):
		status = exitUsage
	default:
		status = exitFailed
	}
	text := lineBreak.ReplaceAllString(strings.TrimSpace(withoutSecrets(inFlags(err.Error(), args...), args)), " ")
	complain(stderr, text)
	// The flags may have been left unread.
	if asked := cmd.Flag("json"); asked != nil && !out.used && (asked.Value.String() == "true" || slices.Contains(args, "--json")) {
		_ = writeJSON(out, errorDocument{text}) // the status says enough
	}
	return int(status)
}
