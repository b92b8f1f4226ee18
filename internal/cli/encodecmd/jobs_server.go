package encodecmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"headroom/internal/cli/opt"
	"headroom/internal/cli/setting"
	"headroom/internal/cli/show"
	"headroom/internal/serve/client"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// serverJob is an entry of "jobs --server --json". Scripts rely on its fields; see docs/reference/compatibility.md.
type serverJob struct {
	ID    string `json:"id"`
	State string `json:"state"`
	// Waiting is what holds a queued job back, as the API has it.
	Waiting  string `json:"waiting,omitempty"`
	Priority string `json:"priority"`
	Message  string `json:"message"`
	// Code comes with the state failed.
	Code       diag.Code `json:"code,omitempty"`
	Percent    int32     `json:"percent"`
	FPS        float64   `json:"fps"`
	Source     string    `json:"source"`
	Output     string    `json:"output"`
	Transcodes []string  `json:"transcodes,omitempty"`
	Created    time.Time `json:"created"`
}

type serverJobList struct {
	Jobs []serverJob `json:"jobs"`
	// More says that --limit has left some out.
	More bool `json:"more"`
}

// jobFilter picks among a server's jobs.
type jobFilter struct {
	states []string
	search string
	limit  int
}

const defaultLimit = 50

var jobStates = []string{string(resource.Queued), string(resource.Running), string(resource.Succeeded), string(resource.Failed), string(resource.Cancelled)}

func (f *jobFilter) flags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("state", "with --server, list only the jobs in these `states`: "+strings.Join(jobStates, ", "), opt.Listed(&f.states, func(word string) (string, error) {
		if word = strings.ToLower(word); !slices.Contains(jobStates, word) {
			return "", errors.New("choose among " + strings.Join(jobStates, ", "))
		}
		return word, nil
	}))
	flags.StringVar(&f.search, "search", "", "with --server, list only the jobs with these `words` in their names or their error")
	flags.Func("limit", fmt.Sprintf("with --server, the most jobs to list, as a `number` (default %d)", defaultLimit), opt.Parsed(&f.limit, opt.Between(1, 1_000_000)))
}

// listServer has the jobs that run and wait, in their order, and then those that ended last.
func (o *jobsOptions) listServer(cmd *cobra.Command, server *client.Client, _ []string) error {
	list, limit := serverJobList{Jobs: []serverJob{}}, cmp.Or(o.filter.limit, defaultLimit)
	for _, states := range [][]string{jobStates[:2], jobStates[2:]} {
		states = slices.DeleteFunc(slices.Clone(states), func(s string) bool { return o.filter.states != nil && !slices.Contains(o.filter.states, s) })
		if len(states) == 0 || list.More {
			continue
		}
		jobs, err := server.List(cmd.Context(), strings.Join(states, ","), o.filter.search, limit+1-len(list.Jobs))
		if err != nil {
			return err
		}
		list.Jobs = append(list.Jobs, show.Mapped(jobs, newServerJob)...)
		list.Jobs, list.More = list.Jobs[:min(limit, len(list.Jobs))], len(list.Jobs) > limit
	}
	return o.Show(cmd, list, func(w io.Writer) {
		switch {
		case len(list.Jobs) > 0:
			printServerJobs(w, list.Jobs)
		case o.filter.states != nil || o.filter.search != "":
			fmt.Fprintf(cmd.ErrOrStderr(), "%s has no such jobs.\n", server.URL)
		default:
			fmt.Fprintf(cmd.ErrOrStderr(), "No jobs on %s. 'headroom encode --server' makes one.\n", server.URL)
		}
		if list.More {
			fmt.Fprintln(cmd.ErrOrStderr(), "There are more; raise --limit, or give --state or --search.")
		}
	})
}

func newServerJob(j resource.Job) serverJob {
	p := cmp.Or(j.Progress, new(resource.Progress))
	listed := serverJob{
		ID: j.ID, State: string(j.State), Waiting: j.Waiting, Priority: string(cmp.Or(j.Priority, resource.Normal)), Message: p.Message,
		Percent: int32(100 * p.Done), FPS: math.Round(p.FPS), Source: j.Source, Output: j.Output, Transcodes: j.Transcodes, Created: j.Created.UTC(),
	}
	switch {
	case j.State == resource.Succeeded:
		listed.Percent = 100
	case j.State == resource.Failed && j.Error != nil:
		listed.Code, listed.Message = j.Error.Code, setting.InFlags(j.Error.Message, j.Source, j.Output)
	case j.State == resource.Queued && j.Error != nil: // why it waits
		listed.Message = setting.InFlags(j.Error.Message, j.Source, j.Output)
	case p.Transcodes != nil:
		listed.Transcodes = p.Transcodes
	}
	return listed
}

func printServerJobs(w io.Writer, jobs []serverJob) {
	rows := show.Figures(4, 6, "ID", "State", "Priority", "Done", "fps", "Age", "Detail")
	for _, j := range jobs {
		if j.Waiting != "" {
			j.State += " (" + j.Waiting + ")"
		}
		if j.Message != "" && !strings.HasPrefix(j.Message, j.Source) {
			j.Message = j.Source + ": " + j.Message
		}
		rows.Add(j.ID, j.State, j.Priority, fmt.Sprint(j.Percent, "%"), j.FPS, duration.HumanDuration(max(0, time.Since(j.Created))), cmp.Or(j.Message, j.Source))
	}
	fmt.Fprintln(w, rows.Render())
}

func (o *jobsOptions) watchServer(cmd *cobra.Command, server *client.Client, ids []string) (err error) {
	var jobs []resource.Job
	if len(ids) == 0 {
		if jobs, err = server.List(cmd.Context(), client.Unended, "", math.MaxInt); err != nil {
			return err
		}
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		job, err := server.Get(cmd.Context(), id)
		if jobs = append(jobs, job); err != nil {
			return err
		}
	}
	if len(jobs) == 0 && !o.AsJSON && !o.Lines {
		fmt.Fprintf(cmd.ErrOrStderr(), "No job is under way on %s.\n", server.URL)
		return nil
	}
	return followJobs(cmd, o.Printer, server, jobs, o.quiet)
}
