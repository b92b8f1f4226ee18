package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"headroom/internal/ffmpeg"
	"headroom/internal/verify"
)

const verifyExamples = `  # Decode both files, and compare every picture and all the sound
  headroom verify in.mov out.mp4

  # Compare headers and packets only
  headroom verify in.mov out.mp4 --verify quick --json`

// verifyRequest is what verify was asked.
type verifyRequest struct {
	source, output, ffmpeg string
	full, asJSON           bool
}

func verifyCommand() *cobra.Command {
	request := verifyRequest{full: true}
	cmd := &cobra.Command{
		Use:   "verify SRC OUT",
		Short: "Check that a transcode is faithful to its source",
		Long: "Check a transcode, whatever made it: frames, pictures, sound, subtitles and metadata.\n" +
			"The exit status is 0 if it is faithful, 1 if it has faults, and 2 if it could not be checked.",
		Example: verifyExamples,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give a source and its transcode, as in: headroom verify in.mov out.mp4")
			}
			request.source, request.output = args[0], args[1]
			return request.run(cmd)
		},
	}
	verifyFlag(cmd, &request.full)
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&request.ffmpeg, "ffmpeg", "", "the ffmpeg `program` (default: the one on PATH)")
	cmd.Flags().BoolVar(&request.asJSON, "json", false, "print one JSON document on standard output")
	return cmd
}

var depths = map[bool]string{false: "quick", true: "full"}

// verifyFlag adds --verify. Its default is what full holds.
func verifyFlag(cmd *cobra.Command, full *bool) {
	cmd.Flags().Func("verify", "`depth` of the check: quick reads packets, full compares pictures and sound (default "+depths[*full]+")",
		parsed(full, func(text string) (bool, error) {
			if text != depths[false] && text != depths[true] {
				return false, errors.New("give quick or full")
			}
			return text == depths[true], nil
		}))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("verify", cobra.FixedCompletions([]string{depths[false], depths[true]}, cobra.ShellCompDirectiveNoFileComp)))
}

// verdict is the JSON document of verify. Scripts rely on its fields: add, but never rename or remove.
type verdict struct {
	OK     bool           `json:"ok"`
	Source string         `json:"source"`
	Path   string         `json:"path"`
	Verify string         `json:"verify"`
	Frames int            `json:"frames"`
	Faults []verdictFault `json:"faults"`
	Scores *verify.Scores `json:"scores,omitempty"`
	Notes  []string       `json:"notes"`
	// Error says why the check could not be made.
	Error string `json:"error,omitempty"`
}

type verdictFault struct {
	Kind    verify.Kind `json:"kind"`
	Message string      `json:"message"`
	Stream  *int        `json:"stream,omitempty"`
	Start   *float64    `json:"start_seconds,omitempty"`
	End     *float64    `json:"end_seconds,omitempty"`
}

func (r verifyRequest) run(cmd *cobra.Command) error {
	v := verdict{Source: r.source, Path: r.output, Verify: depths[r.full], Faults: []verdictFault{}, Notes: []string{}}
	var status error
	switch err := r.check(cmd.Context(), cmd.ErrOrStderr(), &v); {
	case cmd.Context().Err() != nil:
		v.Error, status = "interrupted", exitStatus(exitInterrupted)
	case err != nil:
		v.Error, status = err.Error(), exitStatus(exitUsage)
	case len(v.Faults) > 0:
		status = exitStatus(exitFailed)
	}
	if v.OK = status == nil; v.Error != "" {
		complain(cmd.ErrOrStderr(), v.Error)
	}
	if r.asJSON {
		if err := writeJSON(cmd.OutOrStdout(), v); err != nil {
			return err
		}
	} else if v.Error == "" {
		v.print(cmd.OutOrStdout())
	}
	return status
}

func (r verifyRequest) check(ctx context.Context, stderr io.Writer, v *verdict) error {
	tool, err := ffmpeg.Find(r.ffmpeg)
	if err == nil {
		err = tool.RequireVersion(ctx)
	}
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "headroom-verify-")
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a directory that can be written", err)
	}
	defer os.RemoveAll(scratch)
	source, err := verify.Open(ctx, tool, r.source, filepath.Join(scratch, "source.nut"))
	if err != nil {
		return fmt.Errorf("%s: %w", r.source, err)
	}
	output, err := verify.Open(ctx, tool, r.output, filepath.Join(scratch, "output.nut"))
	if err != nil {
		return fmt.Errorf("%s: %w", r.output, err)
	}
	// Packets can mislead, as where each holds one field. Only the decoder can say that frames are missing.
	if r.full && len(source.Index.Frames) != len(output.Index.Frames) {
		if err := source.Recount(ctx, tool); err != nil {
			return fmt.Errorf("%s: %w", r.source, err)
		}
	}
	ref := source.Reference()
	var report verify.Report
	if v.Frames = len(source.Index.Frames); r.full {
		var compared atomic.Int64
		ref.Progress = func(frames int) { compared.Store(int64(frames)) }
		shown := int64(-1)
		defer every(5*time.Second, func() {
			if percent := 100 * compared.Load() / int64(v.Frames); percent > shown {
				shown = percent
				fmt.Fprintf(stderr, "%3d%%  comparing\n", percent)
			}
		})()
		if report, err = verify.Full(ctx, tool, ref, output); err != nil {
			return err
		}
	} else {
		report.Faults = verify.Quick(ref, output)
	}
	v.Scores, v.Notes = report.Scores, append(append(v.Notes, verify.Remarks(source, output)...), report.Notes...)
	for _, f := range report.Faults {
		listed := verdictFault{Kind: f.Kind, Message: f.Message, Stream: f.Stream}
		if f.Span != nil {
			listed.Start, listed.End = new(f.Span.From.Seconds()), new(f.Span.To.Seconds())
		}
		v.Faults = append(v.Faults, listed)
	}
	return nil
}

func (v verdict) print(w io.Writer) {
	for _, note := range v.Notes {
		fmt.Fprintln(w, printable("note: "+note))
	}
	for _, f := range v.Faults {
		fmt.Fprintln(w, printable("fault: "+f.Message))
	}
	text := fmt.Sprintf("%s is faithful to %s: %s", v.Path, v.Source, english.Plural(v.Frames, "frame", ""))
	if !v.OK {
		text = fmt.Sprintf("%s is not faithful to %s: %s", v.Path, v.Source, english.Plural(len(v.Faults), "fault", ""))
	}
	if v.Scores != nil {
		text += "; " + v.Scores.String()
	} else if v.Verify == depths[false] {
		text += "; pictures and sound were not compared"
	}
	fmt.Fprintln(w, printable(text))
}
