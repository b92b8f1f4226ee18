package encodecmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"headroom/internal/cli/exit"
	"headroom/internal/cli/opt"
	"headroom/internal/cli/setting"
	"headroom/internal/cli/show"
	"headroom/internal/cluster"
	"headroom/internal/serve/client"
	"headroom/internal/text/diag"
)

// action is a command that changes jobs by name. Its verb is also the server's.
type action struct {
	verb, done, short string
	inCluster         func(*cluster.Client, context.Context, string) error
}

var actions = []action{
	{"cancel", "cancelled", "Stop jobs for good, and remove their chunks, pods and staged files", (*cluster.Client).Cancel},
	{"pause", "paused", "Stop jobs for now, and keep their chunks", (*cluster.Client).Suspend},
	{"resume", "resumed", "Let paused jobs go on", (*cluster.Client).Resume},
	{"retry", "retried", "Run failed jobs again, from their chunks", (*cluster.Client).Retry},
}

// cancellation is the JSON of jobs cancel, and change that of the other actions. Scripts rely on their fields; see docs/reference/compatibility.md.
type cancellation struct {
	Cancelled []string    `json:"cancelled"`
	Failures  []unchanged `json:"failures"`
}

type change struct {
	Changed  []string    `json:"changed"`
	Failures []unchanged `json:"failures"`
}

type unchanged struct {
	Name  string    `json:"name"`
	Error string    `json:"error"`
	Code  diag.Code `json:"code"`
}

func (o *jobsOptions) actionCommand(a action) *cobra.Command {
	return &cobra.Command{
		Use: a.verb + " NAME...", Short: a.short,
		Example: fmt.Sprintf("  headroom jobs %s talk-3f9a1c0b77d2\n  headroom jobs %[1]s k5w2xq7hzr4mdn3a --server http://127.0.0.1:8470", a.verb),
		Args:    opt.Takes(1, math.MaxInt, "the names that 'headroom jobs' lists"),
		RunE: o.connected(
			func(cmd *cobra.Command, c *cluster.Client, names []string) error {
				return o.act(cmd, a, names, func(name string) error { return a.inCluster(c, cmd.Context(), name) })
			},
			func(cmd *cobra.Command, server *client.Client, ids []string) error {
				return o.act(cmd, a, ids, func(id string) error { return ofServer(server.Act(cmd.Context(), id, a.verb)) })
			}),
	}
}

func (o *jobsOptions) act(cmd *cobra.Command, a action, names []string, do func(name string) error) error {
	d := change{[]string{}, []unchanged{}}
	status := exit.StatusOfAll(names, func(name string) (bool, error) {
		err := do(name)
		if err == nil {
			d.Changed = append(d.Changed, name)
			return true, nil
		}
		message := setting.InFlags(err.Error(), name)
		if d.Failures = append(d.Failures, unchanged{name, message, diag.Of(err).Code}); cmd.Context().Err() == nil {
			show.Complain(cmd.ErrOrStderr(), message)
		}
		return true, err
	})
	var document any = d
	if a.verb == "cancel" {
		document = cancellation{d.Changed, d.Failures}
	}
	err := o.Show(cmd, document, func(w io.Writer) {
		for _, name := range d.Changed {
			fmt.Fprintln(w, a.done, name)
		}
	})
	if status != nil {
		return cmp.Or(cmd.Context().Err(), status)
	}
	return err
}
