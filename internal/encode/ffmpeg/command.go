package ffmpeg

import (
	"bufio"
	"cmp"
	"context"
	"errors"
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

	"headroom/internal/storage/relay"
)

// Command is a process to run. Nothing in it passes through a shell.
type Command struct {
	Program string
	Args    []string
	// Env is added to the environment.
	Env []string
	// Dir, if not empty, is the directory to run in.
	Dir string
	// StallTimeout, if not 0, is how long the process may do nothing before it counts as hung, and is killed.
	StallTimeout time.Duration
	Stdin        io.Reader

	relay *relay.Relay
	gate  gate
	home  Runner
}

// Runner decides where a process runs.
type Runner interface {
	// Run starts the command, calls started, and waits for it, on a thread that outlives it.
	Run(cmd *exec.Cmd, started func()) error
}

// Anywhere leaves a process's place to the system.
var Anywhere Runner = anywhere{}

type anywhere struct{}

func (anywhere) Run(cmd *exec.Cmd, started func()) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return err
	}
	started()
	return cmd.Wait()
}

// Run runs c to its end. An error carries ffmpeg's own words.
func (c Command) Run(ctx context.Context, runner Runner, stdout io.Writer) error {
	_, err := c.Log(ctx, runner, stdout)
	return err
}

// Log is Run that also returns what the process logged: of a long log, the start and the end.
func (c Command) Log(ctx context.Context, runner Runner, stdout io.Writer) (string, error) {
	var log excerpt
	err := c.run(ctx, runner, stdout, &log)
	return log.String(), c.judge(ctx, err, log.String())
}

// lines runs c with its log and its output in one stream, so that each complaint follows the packet it
// is about. The lines that read does not claim are the log. An error from read ends the process.
func (c Command) lines(ctx context.Context, runner Runner, read func(line string) (claimed bool, err error)) error {
	_, err := c.logLines(ctx, runner, nil, read)
	return err
}

// logLines is lines that also returns the log. If there is a stdout, the output goes there, and only the log is read.
func (c Command) logLines(ctx context.Context, runner Runner, stdout io.Writer, read func(string) (bool, error)) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reader, writer := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- c.run(ctx, runner, cmp.Or[io.Writer](stdout, writer), writer)
		_ = writer.Close()
	}()
	var log excerpt
	for lines := bufio.NewReaderSize(reader, 64<<10); ; {
		line, end := lines.ReadString('\n')
		if claimed, err := read(strings.TrimSpace(line)); err != nil {
			cancel(err)
		} else if !claimed {
			_, _ = io.WriteString(&log, line)
		}
		if end != nil {
			return log.String(), c.judge(ctx, <-ended, log.String())
		}
	}
}

var errHung = errors.New("hung")

// shortRead is why a remote source could not be read.
type shortRead struct{ error }

func (c Command) run(ctx context.Context, runner Runner, stdout, stderr io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd := command(ctx, c.Program, c.Args)
	cmd.Stdout, cmd.Stderr, cmd.Env, cmd.Dir = stdout, stderr, slices.Concat(cmd.Env, c.Env, c.relay.Env()), c.Dir
	if cmd.Stdin = c.Stdin; c.gate != nil {
		cmd.Stdin = nil
		stdin, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		go c.gate.feed(ctx, stdin, c.Stdin)
	}
	if runner == Anywhere && c.home != nil {
		runner = c.home
	}
	began := time.Now()
	err := runner.Run(cmd, func() {
		pid := cmd.Process.Pid
		go func() {
			if c.StallTimeout > 0 && c.gate.await(ctx) {
				watch(ctx, runner, pid, c.StallTimeout, func() { cancel(errHung) })
			}
		}()
	})
	if unread := c.relay.Failure(c.Args, began); unread != nil {
		return shortRead{unread}
	}
	if err != nil && errors.Is(context.Cause(ctx), errHung) {
		return errHung
	}
	return err
}

func (c Command) judge(ctx context.Context, err error, log string) error {
	var short shortRead
	switch program := filepath.Base(c.Program); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &short):
		return short.error
	case errors.Is(err, errHung):
		return &Error{program, fmt.Sprintf("it stopped making progress, and was ended (`timeout` is %s)", c.StallTimeout), Hung}
	// ffmpeg 5.1 exits 0 when the disk fills during a file's last bytes.
	case err != nil || strings.Contains(log, "Error writing trailer") || strings.Contains(log, "Error closing file"):
		return &Error{program, explain(err, log), diagnose(err, log)}
	}
	return nil
}

// withheld are the variables that no child gets: S3's keys, and the one that has every ffmpeg leave a log file.
var withheld = regexp.MustCompile(`^(AWS_|MINIO_|FFREPORT=)`)

func command(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), withheld.MatchString), "AV_LOG_FORCE_NOCOLOR=1")
	// A wrapper script's children could hold the pipes open after it is killed.
	cmd.WaitDelay = 5 * time.Second
	dieWithParent(cmd)
	return cmd
}

// quiet are the options that every ffmpeg here starts with.
var quiet = []string{"-hide_banner", "-nostdin", "-v", "error", "-y"}

// withWarnings replaces quiet where the source is decoded: some damage shows only in a warning.
var withWarnings = []string{"-hide_banner", "-nostdin", "-nostats", "-v", "level+warning", "-y"}

// seconds spells a time to the microsecond, which is ffmpeg's own precision.
func seconds(d time.Duration) string {
	micros := d.Round(time.Microsecond).Abs().Microseconds()
	text := fmt.Sprintf("%d.%06d", micros/1e6, micros%1e6)
	if d < 0 {
		return "-" + text
	}
	return text
}
