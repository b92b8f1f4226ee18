package encodecmd

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"headroom/api/v1alpha1"
	"headroom/internal/cli/exit"
	"headroom/internal/cli/show"
	"headroom/internal/cluster"
	"headroom/internal/encode"
)

// clusterSummary is encode's JSON document for a cluster. Workers counts pods, and Threads their CPUs.
type clusterSummary struct {
	summary
	Namespace  string       `json:"namespace"`
	Transcodes []submission `json:"transcodes"`
}

type submission struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	Path   string `json:"path"`
	// Detached says that it was left running.
	Detached bool `json:"detached"`
}

func (o *encodeOptions) runInCluster(cmd *cobra.Command) error {
	started, remote := time.Now(), o.remote
	// The cluster has its own definition. A file serves to give the name, as in the same command without --cluster.
	if info, err := os.Stat(o.job.Recipe.Video.Encoder); err == nil && info.Mode().IsRegular() {
		if err := LoadEncoder(&o.job); err != nil {
			return err
		}
	}
	client, err := cluster.Connect(remote.place)
	if err != nil {
		return err
	}
	defaults, err := client.Defaults(cmd.Context())
	if err = cmp.Or(err, remote.applyDefaults(defaults)); err != nil {
		return err
	}
	remote.Job, remote.Spec.Workers.Pods = o.job, cmp.Or(int32(o.job.Workers), remote.Spec.Workers.Pods)
	remote.Detach = o.detach
	batch, err := client.Prepare(cmd.Context(), remote.Submission)
	if err != nil {
		return err
	}
	return follow(cmd, o.Printer, batch, client.Namespace, started, o.quiet)
}

// follow shows a batch to its end.
func follow(cmd *cobra.Command, p show.Printer, batch *cluster.Batch, namespace string, started time.Time, quiet bool) error {
	stderr := cmd.ErrOrStderr()
	display := newDisplay(cmd, p, quiet, false)
	results := batch.Run(cmd.Context(), display.listen)
	display.stop()

	s := summarizeCluster(results, namespace, started, p)
	interrupted, detached := cmd.Context().Err() != nil && len(s.Failures) > 0, s.detached()
	err := p.Show(cmd, s, func(w io.Writer) {
		switch {
		case interrupted:
		case len(detached) > 0:
			s.printDetached(w, stderr, quiet)
		case !quiet:
			s.print(stderr)
		}
	})
	switch {
	case interrupted && len(detached) > 0:
		return exit.Resumable(fmt.Sprintf("the cluster goes on. The same command takes it up again, and 'headroom jobs cancel %s' stops it", sample(detached)))
	case interrupted:
		return cmd.Context().Err()
	}
	return cmp.Or(err, exit.StatusOfAll(results, func(r cluster.Result) (bool, error) { return r.Refused(), r.Err }))
}

func summarizeCluster(results []cluster.Result, namespace string, started time.Time, p show.Printer) clusterSummary {
	var widest v1alpha1.WorkersStatus
	s, frames, pinned, elapsed := clusterSummary{Namespace: namespace, Transcodes: []submission{}}, 0, true, time.Since(started)
	for _, r := range results {
		if r.Name != "" && (!r.Refused() || r.Status.Phase != "") {
			s.Transcodes = append(s.Transcodes, submission{r.Name, r.Source, r.Output, r.Detached})
		}
		if status := r.Status; status.Reason == v1alpha1.ReasonEncoded && !r.Detached {
			if status.Workers.Pods > widest.Pods {
				widest = status.Workers
			}
			frames, pinned = frames+r.Frames, pinned && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionPinned)
			// The work may have begun long before this command did.
			elapsed = max(elapsed, status.CompletionTime.Sub(status.StartTime.Time))
		}
	}
	if s.summary = summarize(encode.Report{Encoded: frames}, elapsed, p); widest.Pods > 0 {
		s.Workers, s.Threads = int(widest.Pods), int(widest.CPU.Value())
		s.pods = fmt.Sprintf("%s of %g CPU", english.Plural(s.Workers, "pod", ""), float64(widest.CPU.MilliValue())/1000)
		if widest.CPU.MilliValue() != 1000 {
			s.pods += "s"
		}
	}
	for _, r := range results {
		if !r.Detached || r.Err != nil {
			s.add(r.Result)
		}
	}
	s.Pinned = pinned && widest.Pods > 0
	return s
}

func (s clusterSummary) detached() (names []string) {
	for _, t := range s.Transcodes {
		if t.Detached {
			names = append(names, t.Name)
		}
	}
	return names
}

// printDetached puts the names on standard output, for scripts.
func (s clusterSummary) printDetached(stdout, stderr io.Writer, quiet bool) {
	names := s.detached()
	for _, name := range names {
		fmt.Fprintln(stdout, name)
	}
	if !quiet {
		fmt.Fprintf(stderr, "%s in the namespace %s. Follow with 'headroom jobs watch', or run this again without --detach, which also fetches local outputs.\n",
			english.Plural(len(names), "Transcode", ""), s.Namespace)
	}
}

func sample(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return "NAME"
}
