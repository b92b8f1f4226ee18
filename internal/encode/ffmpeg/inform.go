package ffmpeg

import (
	"context"
	"io"
	"regexp"
	"strings"
)

// informing replaces quiet for a command that inform runs.
var informing = []string{"-hide_banner", "-nostdin", "-nostats", "-v", "level+info", "-y"}

// inform is Log for a process whose filters describe each frame in the log. It hands over the lines that match
// a pattern as they come, and returns the warnings and errors.
func (c Command) inform(ctx context.Context, stdout io.Writer, pattern *regexp.Regexp, each func(match []string)) (string, error) {
	return c.logLines(ctx, Anywhere, stdout, func(line string) (bool, error) {
		match := pattern.FindStringSubmatch(line)
		if match != nil {
			each(match)
		}
		return match != nil || strings.Contains(line, "[info]"), nil
	})
}
