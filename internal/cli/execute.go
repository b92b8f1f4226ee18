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
	"headroom/internal/text/diag"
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
	// Event is "error", with --progress json.
	Event string    `json:"event,omitempty"`
	Error string    `json:"error"`
	Code  diag.Code `json:"code"`
	Field string    `json:"field,omitempty"`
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
		err = diag.Wrap(diag.Cancelled, err)
	case exit.UsersFault(err):
		status, err = exit.Usage, diag.Wrap(diag.InvalidRequest, err)
	default:
		status = exit.Failed
	}
	text := lineBreak.ReplaceAllString(strings.TrimSpace(withoutSecrets(setting.InFlags(err.Error(), args...), args)), " ")
	show.Complain(stderr, text)
	// The flags may have been left unread. If the document cannot be written, the status says enough.
	asked := func(name, value string, spellings ...string) bool {
		flag, line := cmd.Flag(name), " "+strings.Join(args, " ")+" "
		return flag != nil && (flag.Value.String() == value || slices.ContainsFunc(spellings, func(s string) bool { return strings.Contains(line, " "+s+" ") }))
	}
	switch notice := diag.Of(err); {
	case asked("progress", "json", "--progress json", "--progress=json"):
		_ = show.JSONLine(out, errorDocument{"error", text, notice.Code, notice.Field})
	case asked("json", "true", "--json") && !out.used:
		_ = show.JSON(out, errorDocument{"", text, notice.Code, notice.Field})
	}
	return int(status)
}
