package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster"
)

// listedJob is an entry of "jobs --json". Scripts rely on its fields: add, but never rename or remove.
type listedJob struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Phase     string    `json:"phase"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message"`
	Percent   int32     `json:"percent"`
	FPS       int32     `json:"fps"`
	Pods      int32     `json:"pods"`
	Source    string    `json:"source"`
	Outputs   []string  `json:"outputs"`
	Created   time.Time `json:"created"`
}

type jobsOptions struct {
	place              cluster.Place
	asJSON, everywhere bool
}

func jobsCommand() *cobra.Command {
	o := new(jobsOptions)
	cmd := &cobra.Command{
		Use:     "jobs",
		Short:   "List, watch and cancel the Transcodes of a cluster",
		Example: "  headroom jobs\n  headroom jobs watch talk-3f9a1c0b77d2\n  headroom jobs cancel talk-3f9a1c0b77d2",
		Args:    cobra.NoArgs,
		RunE:    o.connected(o.list),
	}
	placeFlags(cmd.PersistentFlags(), &o.place, "n")
	cmd.PersistentFlags().BoolVar(&o.asJSON, "json", false, "print one JSON document")
	list := &cobra.Command{Use: "list", Short: "List the Transcodes, as 'jobs' alone does", Args: cobra.NoArgs, RunE: cmd.RunE}
	for _, c := range []*cobra.Command{cmd, list} {
		c.Flags().BoolVarP(&o.everywhere, "all-namespaces", "A", false, "list those of every namespace")
	}
	cmd.AddCommand(list,
		&cobra.Command{Use: "watch [NAME...]", Short: "Follow Transcodes to their end; by default, all that are under way", RunE: o.connected(o.watch)},
		&cobra.Command{Use: "cancel NAME...", Short: "Delete Transcodes, with their pods, chunks and staged files", RunE: o.connected(o.cancel)})
	return cmd
}

func (o *jobsOptions) connected(run func(*cobra.Command, *cluster.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := cluster.Connect(o.place)
		if err != nil {
			return err
		}
		return run(cmd, client, args)
	}
}

func (o *jobsOptions) list(cmd *cobra.Command, client *cluster.Client, _ []string) error {
	if o.everywhere {
		client.Namespace = ""
	}
	all, err := client.List(cmd.Context())
	if err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b v1alpha1.Transcode) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	jobs := make([]listedJob, len(all))
	for i, t := range all {
		s := t.Status
		jobs[i] = listedJob{
			Namespace: t.Namespace, Name: t.Name, Phase: cmp.Or(string(s.Phase), "New"), Reason: s.Reason, Message: s.Message, Percent: s.Percent,
			FPS: s.FramesPerSecond, Pods: s.Workers.Pods, Source: string(t.Spec.Source), Created: t.CreationTimestamp.UTC(),
		}
		for _, output := range t.Spec.Outputs {
			jobs[i].Outputs = append(jobs[i].Outputs, string(output.URL))
		}
		if t.DeletionTimestamp != nil {
			jobs[i].Phase = "Deleting"
		}
	}
	switch {
	case o.asJSON:
		return writeJSON(cmd.OutOrStdout(), map[string]any{"jobs": jobs})
	case len(jobs) == 0:
		fmt.Fprintf(cmd.ErrOrStderr(), "No Transcodes in %s. 'headroom encode --cluster' makes one.\n", cmp.Or(client.Namespace, "any namespace"))
		return nil
	}
	return printJobs(cmd.OutOrStdout(), jobs, o.everywhere)
}

func printJobs(w io.Writer, jobs []listedJob, namespaces bool) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	row := func(cells ...string) {
		if !namespaces {
			cells = cells[1:]
		}
		fmt.Fprintln(table, strings.Join(names(cells, printable), "\t"))
	}
	row("NAMESPACE", "NAME", "PHASE", "DONE", "FPS", "PODS", "AGE", "DETAIL")
	for _, j := range jobs {
		row(j.Namespace, j.Name, j.Phase, fmt.Sprint(j.Percent, "%"), fmt.Sprint(j.FPS), fmt.Sprint(j.Pods),
			duration.HumanDuration(time.Since(j.Created)), cmp.Or(j.Message, j.Source))
	}
	return table.Flush()
}

func (o *jobsOptions) watch(cmd *cobra.Command, client *cluster.Client, names []string) error {
	batch, err := client.Watch(cmd.Context(), names)
	if err != nil {
		return err
	}
	if batch.Status().Files == 0 && !o.asJSON {
		fmt.Fprintf(cmd.ErrOrStderr(), "No Transcode is under way in %s.\n", client.Namespace)
		return nil
	}
	return followBatch(cmd, batch, client.Namespace, time.Now(), o.asJSON, false)
}

func (o *jobsOptions) cancel(cmd *cobra.Command, client *cluster.Client, names []string) error {
	if len(names) == 0 {
		return errors.New("name the Transcodes to cancel; 'headroom jobs' lists them")
	}
	cancelled, status := []string{}, 0
	for _, name := range names {
		if err := client.Cancel(cmd.Context(), name); err != nil {
			complain(cmd.ErrOrStderr(), err.Error())
			status = exitFailed
		} else if cancelled = append(cancelled, name); !o.asJSON {
			fmt.Fprintln(cmd.OutOrStdout(), "cancelled", name)
		}
	}
	if o.asJSON {
		if err := writeJSON(cmd.OutOrStdout(), map[string]any{"cancelled": cancelled}); err != nil {
			return err
		}
	}
	return exitStatus(status)
}
