package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"headroom/internal/cli/exit"
	"headroom/internal/cli/setting"
	"headroom/internal/cli/show"
	"headroom/internal/text/redact"
)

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
		err = exit.Failure(fmt.Errorf("cannot print the result: %w", out.err))
	}
	var status exit.Status
	switch {
	case err == nil || errors.As(err, &status):
		return int(status)
	case ctx.Err() != nil:
		if status = exit.Interrupted; !errors.As(err, new(exit.Resumable)) {
			err = errors.New("interrupted")
		}
	case exit.UsersFault(err):
		status = exit.Usage
	default:
		status = exit.Failed
	}
	text := lineBreak.ReplaceAllString(strings.TrimSpace(withoutSecrets(setting.InFlags(err.Error(), args...), args)), " ")
	show.Complain(stderr, text)
	// The flags may have been left unread.
	if asked := cmd.Flag("json"); asked != nil && !out.used && (asked.Value.String() == "true" || slices.Contains(args, "--json")) {
		_ = show.JSON(out, errorDocument{text}) // the status says enough
	}
	return int(status)
}
