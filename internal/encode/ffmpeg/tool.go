// Package ffmpeg owns ffmpeg and ffprobe: finding them, their arguments, their processes and their output.
package ffmpeg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"headroom/internal/storage/relay"
	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
)

// Tool is an ffmpeg and its ffprobe.
type Tool struct {
	FFmpeg, FFprobe string
	// Scorer is the ffmpeg that measures quality, if that is another one.
	Scorer string
	// StallTimeout is how long either may do nothing, and how long a file's header may take to read.
	StallTimeout time.Duration
	// Relay is needed for remote sources.
	Relay *relay.Relay

	// Home, if set, runs the processes that may run Anywhere.
	Home Runner

	// gate is set in the copy that probes a file ahead.
	gate  gate
	lists *lists
}

// DefaultStallTimeout outlasts a disk that has to spin up, or a file server that has to fail over.
const DefaultStallTimeout = 2 * time.Minute

func (t Tool) ffmpeg(args ...[]string) Command {
	return Command{Program: t.FFmpeg, Args: slices.Concat(args...), StallTimeout: t.StallTimeout, relay: t.Relay, home: t.Home}
}

func (t Tool) ffprobe(args ...[]string) Command {
	return Command{Program: t.FFprobe, Args: slices.Concat(args...), StallTimeout: t.StallTimeout, relay: t.Relay, home: t.Home}
}

// Scoring is the tool that measures quality.
func (t Tool) Scoring() Tool {
	t.FFmpeg = cmp.Or(t.Scorer, t.FFmpeg)
	return t
}

// WithScorer has another ffmpeg, which needs no ffprobe, measure quality. An empty name changes nothing.
func (t Tool) WithScorer(name string) (_ Tool, err error) {
	if name == "" {
		return t, nil
	}
	if t.Scorer, err = lookPath(programIn(name)); err != nil {
		return t, fmt.Errorf("`scoreFFmpeg` %s: there is no such program; give the path of an ffmpeg", name)
	}
	return t, nil
}

// programIn is the ffmpeg that a user means by a program, a directory or no name.
func programIn(name string) string {
	if info, err := os.Stat(name); name == "" || err == nil && info.IsDir() {
		return filepath.Join(name, "ffmpeg")
	}
	return name
}

// Find locates ffmpeg: the program or directory named, or else the one on PATH.
// The ffprobe beside it is preferred, since the two must read a source alike.
func Find(name string) (Tool, error) {
	ffmpeg, err := lookPath(programIn(name))
	switch {
	case err != nil && name == "":
		return Tool{}, errors.New("ffmpeg is not on PATH; install it (apt install ffmpeg, brew install ffmpeg), or pass `ffmpeg`")
	case err != nil:
		return Tool{}, fmt.Errorf("`ffmpeg` %s: there is no such program; give the path of ffmpeg, or leave the flag out to use PATH", name)
	}
	dir, base := filepath.Split(ffmpeg)
	for _, candidate := range []string{dir + strings.Replace(base, "ffmpeg", "ffprobe", 1), dir + "ffprobe", "ffprobe"} {
		if ffprobe, err := lookPath(candidate); err == nil && ffprobe != ffmpeg {
			return Tool{FFmpeg: ffmpeg, FFprobe: ffprobe, StallTimeout: DefaultStallTimeout, lists: &lists{printed: map[string]string{}}}, nil
		}
	}
	return Tool{}, fmt.Errorf("ffprobe is neither beside %s nor on PATH; install the whole ffmpeg package", ffmpeg)
}

func lookPath(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// Build is one version of ffmpeg, and of an encoder library in it.
type Build struct {
	Version, Library string
	// lavf is libavformat's version as 100 × major + minor. Unlike ffmpeg's own, builds from git have one.
	lavf int
	// configuration is the options that it was built with.
	configuration string
}

// The versions of libavformat in ffmpeg 5.1 and 7.1.
const lavf51, lavf71 = 5927, 6107

var (
	versionLine  = regexp.MustCompile(`ffmpeg version (\S+)`)
	lavfLine     = regexp.MustCompile(`libavformat +(\d+)\. *(\d+)`)
	optionsLine  = regexp.MustCompile(`configuration:[^\r\n]*`)
	badParameter = regexp.MustCompile(`(?m)(?:Error parsing option|Unknown option|Invalid value for|Unrecognized option|Unable to parse).*$`)
)

// Try encodes one small frame. That shows in a single process whether the encoder is there, which
// version it is, and whether it knows the user's parameters: ffmpeg only warns of those it does not.
func (t Tool) Try(ctx context.Context, c *codec.Codec, params string) (Build, error) {
	const side = 128
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		t.outlasts(ctx, max(t.StallTimeout, DefaultStallTimeout))
		cancel()
	}()
	encoder := []string{"-c:v", "rawvideo"} // for a program or a device, only ffmpeg itself is tried
	if c.Named == nil && c.Hardware == "" {
		encoder = c.Args(codec.Settings{Threads: 1, Preset: c.Presets[0], Params: params})
	} else if c.Named != nil && c.Encoder != "" {
		encoder = c.Args(codec.Settings{Threads: 1})
	}
	args := slices.Concat([]string{"-f", "rawvideo", "-s", fmt.Sprintf("%dx%d", side, side), "-i", "pipe:"},
		encoder, []string{"-flags", "+global_header", "-f", "null", "-"})
	// A failure of the encode itself may be the small frame's fault, so only the log is judged.
	log, runErr := t.remembered(args, func() (string, error) {
		var output bytes.Buffer
		cmd := command(ctx, t.FFmpeg, args)
		cmd.Stdin, cmd.Stderr, cmd.Env = bytes.NewReader(make([]byte, side*side*3/2)), &output, append(cmd.Env, "SVT_LOG=3")
		err := cmp.Or(t.Home, Anywhere).Run(cmd, func() {})
		return output.String(), err
	})
	version, lavf := versionLine.FindStringSubmatch(log), lavfLine.FindStringSubmatch(log)
	if version == nil || lavf == nil {
		return Build{}, fmt.Errorf("%s does not answer as ffmpeg does (%s); pass a working one with `ffmpeg`", t.FFmpeg, explain(runErr, log))
	}
	major, _ := strconv.Atoi(lavf[1])
	minor, _ := strconv.Atoi(lavf[2])
	build := Build{Version: version[1], lavf: 100*major + minor, configuration: optionsLine.FindString(log)}
	if library := c.Version.FindStringSubmatch(log); library != nil {
		build.Library = library[1]
	}
	switch complaint := badParameter.FindString(log); {
	case build.lavf < lavf51:
		return build, fmt.Errorf("%s is version %s, and Headroom needs 5.1 or newer; install one, or pass `ffmpeg`", t.FFmpeg, build.Version)
	case c.Encoder == "":
		var err error
		build.Library, err = programVersion(c.Named.Command[0])
		return build, err
	case runErr != nil && t.lacks(ctx, c.Encoder):
		return build, t.missing(c.Encoder, "`recipe.video.codec`")
	case complaint != "" && params != "":
		return build, diag.Errorf(diag.InvalidRecipe, "%s rejects `recipe.video.params`: %s", c.Encoder, strings.TrimSpace(complaint))
	}
	return build, nil
}
