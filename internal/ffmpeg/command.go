package ffmpeg

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Command is a process to run. Nothing in it passes through a shell.
type Command struct {
	Program string
	Args    []string
	// Env is added to the environment.
	Env []string
	// Dir, if not empty, is the directory to run in.
	Dir string
}

// Runner decides where a process runs.
type Runner interface {
	// Run starts the command and waits for it, on a thread that outlives it.
	Run(*exec.Cmd) error
}

// Anywhere leaves a process's place to the system.
var Anywhere Runner = anywhere{}

type anywhere struct{}

func (anywhere) Run(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return cmd.Run()
}

// Run runs c to its end. An error carries ffmpeg's own words.
func (c Command) Run(ctx context.Context, runner Runner, stdout io.Writer) error {
	_, err := c.Log(ctx, runner, stdout)
	return err
}

// Log is Run that also returns the start of what the process logged.
func (c Command) Log(ctx context.Context, runner Runner, stdout io.Writer) (string, error) {
	cmd := command(ctx, c.Program, c.Args)
	var log head
	cmd.Stdout, cmd.Stderr, cmd.Env, cmd.Dir = stdout, &log, append(cmd.Env, c.Env...), c.Dir
	switch err := runner.Run(cmd); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	// ffmpeg 5.1 exits 0 when the disk fills during a file's last bytes.
	case err != nil || bytes.Contains(log, []byte("Error writing trailer")) || bytes.Contains(log, []byte("Error closing file")):
		return "", &Error{Program: filepath.Base(c.Program), Words: explain(err, string(log))}
	}
	return string(log), nil
}

func command(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	// With FFREPORT set, every chunk would leave a log file.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FFREPORT=") }), "AV_LOG_FORCE_NOCOLOR=1")
	// A wrapper script's children could hold the pipes open after it is killed.
	cmd.WaitDelay = 5 * time.Second
	dieWithParent(cmd)
	return cmd
}

// Error is the failure of a process.
type Error struct{ Program, Words string }

func (e *Error) Error() string { return e.Program + ": " + e.Words }

var (
	chatter = regexp.MustCompile(`\[(info|warn|warning)\]|Last message repeated|^encoded \d+ frames|^Conversion failed`)
	address = regexp.MustCompile(` @ (0x)?[0-9a-fA-F]+\]`)
)

// explain makes one line of the first complaints in a log: the later ones only follow from them.
func explain(err error, log string) string {
	var lines []string
	for line := range strings.Lines(log) {
		line = strings.TrimRight(address.ReplaceAllString(strings.TrimSpace(line), "]"), ".")
		if line != "" && !chatter.MatchString(line) && !slices.Contains(lines, line) && len(lines) < 3 {
			lines = append(lines, line)
		}
	}
	if err != nil && (len(lines) == 0 || strings.HasPrefix(err.Error(), "signal")) {
		lines = append(lines, err.Error())
	}
	return cmp.Or(strings.Join(lines, "; "), "no message")
}

// head keeps the first 64 KiB written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 64<<10-len(*h))]...)
	return len(p), nil
}

// quiet are the options that every ffmpeg here starts with.
var quiet = []string{"-hide_banner", "-nostdin", "-v", "error", "-y"}

// fileURL keeps ffmpeg from reading a name as an option or as another protocol.
func fileURL(path string) string { return "file:" + path }

// sourceInput opens a source. MPEG-PS leaves out timestamps that genpts restores, and the probe and
// the encode must see the same ones.
func sourceInput(path string) []string {
	return []string{"-protocol_whitelist", "file", "-fflags", "+genpts", "-i", fileURL(path)}
}

// seconds spells a time to the microsecond, which is ffmpeg's own precision.
func seconds(d time.Duration) string {
	micros := d.Round(time.Microsecond).Abs().Microseconds()
	text := fmt.Sprintf("%d.%06d", micros/1e6, micros%1e6)
	if d < 0 {
		return "-" + text
	}
	return text
}
