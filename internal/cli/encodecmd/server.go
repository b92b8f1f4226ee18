package encodecmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"headroom/internal/cli/exit"
	"headroom/internal/cli/show"
	"headroom/internal/encode"
	"headroom/internal/serve/client"
	"headroom/internal/serve/resource"
)

// serverSummary is encode's JSON document for a server, which does not tell its workers. A cluster's fields are there, and empty,
// since scripts may count on them in that of "jobs watch".
type serverSummary struct {
	clusterSummary
	Server string      `json:"server"`
	Jobs   []submitted `json:"jobs"`
}

type submitted struct {
	ID     string `json:"id"`
	Source string `json:"source"`
	Path   string `json:"path"`
	// Detached says that it was left to the server.
	Detached bool `json:"detached"`
}

// ofServer marks the errors that are not the user's.
func ofServer(err error) error {
	if errors.As(err, new(client.Fault)) {
		return exit.Failure(err)
	}
	return err
}

func (o *encodeOptions) runOnServer(cmd *cobra.Command) error {
	server, err := o.server.connect()
	if err != nil {
		return err
	}
	asked, err := requests(cmd.Context(), server, o.job, o.server.priority)
	if err != nil {
		return err
	}
	jobs, err := server.Submit(cmd.Context(), asked)
	if err != nil {
		return err
	} else if !o.detach {
		return followJobs(cmd, o.Printer, server, jobs, o.quiet)
	}
	for i := range jobs {
		jobs[i].State = resource.Queued // however soon it has ended
	}
	s, _ := summarizeServer(server, jobs, 0, o.Printer)
	return o.Show(cmd, s, func(w io.Writer) {
		for _, j := range jobs {
			fmt.Fprintln(w, show.Printable(j.ID))
		}
		if !o.quiet {
			fmt.Fprintf(cmd.ErrOrStderr(), "The server has %s. Follow with 'headroom jobs watch --server %s'.\n", english.Plural(len(jobs), "job", ""), server.URL)
		}
	})
}

// followJobs shows a server's jobs to their end.
func followJobs(cmd *cobra.Command, p show.Printer, server *client.Client, jobs []resource.Job, quiet bool) error {
	started, display := time.Now(), newDisplay(cmd, p, quiet, false)
	jobs, err := server.Watch(cmd.Context(), jobs, display.listen)
	if display.stop(); err != nil && cmd.Context().Err() == nil {
		return err
	}
	interrupted := err != nil
	s, results := summarizeServer(server, jobs, time.Since(started), p)
	err = p.Show(cmd, s, func(io.Writer) {
		if !interrupted && !quiet {
			s.print(cmd.ErrOrStderr())
		}
	})
	if interrupted {
		id := map[bool]string{true: jobs[0].ID, false: "ID"}[len(jobs) == 1]
		return exit.Resumable(fmt.Sprintf("the server goes on. The same command takes it up again, and 'headroom jobs cancel %s --server %s' stops it", id, server.URL))
	}
	return cmp.Or(err, exit.StatusOfAll(results, func(r encode.Result) (bool, error) { return r.Refused(), r.Err }))
}

func summarizeServer(server *client.Client, jobs []resource.Job, elapsed time.Duration, p show.Printer) (serverSummary, []encode.Result) {
	var (
		s           = serverSummary{clusterSummary{Transcodes: []submission{}}, server.URL, []submitted{}}
		report      encode.Report
		first, last time.Time
	)
	for _, j := range jobs {
		s.Jobs = append(s.Jobs, submitted{j.ID, j.Source, j.Output, !j.State.Ended()})
		if report.Results = append(report.Results, client.Results(j)...); j.Started == nil || j.Ended == nil {
			continue
		}
		if first.IsZero() || j.Started.Before(first) {
			first = *j.Started
		}
		if j.Ended.After(last) {
			last = *j.Ended
		}
	}
	for _, r := range report.Results {
		if r.Made() && r.Chunks > 0 {
			report.Encoded += r.Frames * (r.Chunks - r.Reused) / r.Chunks
		}
	}
	// The work may have begun long before this command did, or long after.
	s.summary = summarize(report, cmp.Or(last.Sub(first), elapsed), p)
	s.Pinned, s.pods = false, "the server"
	return s, report.Results
}
