package labcmd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"headroom/internal/cli/exit"
	"headroom/internal/cli/opt"
	"headroom/internal/cli/show"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/session"
	"headroom/internal/lab/report"
	"headroom/internal/storage/store"
)

// Experiment is "headroom experiment". The version is the program's.
func Experiment(version string) *cobra.Command {
	return opt.Group(&cobra.Command{
		Use:   "experiment",
		Short: "Measure how settings change the speed of encodes and services",
		Long: "Run a study on this machine or in a cluster: a YAML file that names a workload and the factors\n" +
			"to vary. It gives a row for each job, and a report with the answer. See examples/studies.",
		Example: "  headroom experiment run examples/studies/threads-small.yaml -o results --set factors.where=machine\n" +
			"  headroom experiment compare results other-results",
	}, experimentRunCommand(), experimentReportCommand(), experimentCompareCommand(), &cobra.Command{
		Use: "session DIR", Short: "Do one machine's part of a run's trials", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// It ends with its input, once it has cleared up, and not with the terminal.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
			return exit.Failure(session.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), args[0], version))
		},
	})
}

func experimentReportCommand() *cobra.Command {
	var out show.Printer
	cmd := &cobra.Command{
		Use:     "report DIR",
		Short:   "Write results.csv and report.html again, from the trials so far",
		Example: "  headroom experiment report results",
		Args:    opt.Takes(1, 1, "the directory of a run"),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := record.Read(args[0])
			if err != nil {
				return err
			}
			return exit.Failure(errors.Join(publishResults(args[0], run), showResults(cmd.OutOrStdout(), args[0], run, out.AsJSON)))
		},
	}
	out.JSONFlag(cmd.Flags())
	return cmd
}

func publishResults(dir string, run record.Run) error {
	publish := func(name string, write func(io.Writer) error) error {
		var content bytes.Buffer
		if err := write(&content); err != nil {
			return err
		}
		return store.Peek(dir).Put(name, content.Bytes())
	}
	return errors.Join(publish(record.CSVFile, run.WriteCSV), publish(record.ReportFile, func(w io.Writer) error { return report.WriteHTML(w, run) }))
}

func showResults(w io.Writer, dir string, run record.Run, asJSON bool) error {
	document := newResultsDocument(dir, run)
	if asJSON {
		return show.JSON(w, document)
	}
	for _, a := range report.Analyse(run) {
		show.Paragraph(w, "", a.Title+". "+a.Answer)
		for _, t := range []report.Table{a.Table(), a.EffectsTable(), a.Troubles()} {
			printFindings(w, t)
		}
		fmt.Fprintln(w)
	}
	show.Notes(w, document.Notes)
	_, err := fmt.Fprintf(w, "Wrote %s and %s\n", show.Printable(document.CSV), show.Printable(document.Report))
	return err
}

func experimentCompareCommand() *cobra.Command {
	var out show.Printer
	cmd := &cobra.Command{
		Use:     "compare A B",
		Short:   "List how two runs' set-ups differ, and then their figures",
		Example: "  headroom experiment compare before after",
		Args:    opt.Takes(2, 2, "the directories of two runs"),
		RunE: func(cmd *cobra.Command, args []string) error {
			a, errA := record.Read(args[0])
			b, errB := record.Read(args[1])
			if err := cmp.Or(errA, errB); err != nil {
				return err
			}
			c, w := report.Compare(a, b), cmd.OutOrStdout()
			if out.AsJSON {
				return exit.Failure(show.JSON(w, newComparisonDocument(c)))
			}
			fmt.Fprintf(w, "A is %s, and B is %s.\n", show.Printable(args[0]), show.Printable(args[1]))
			if len(c.Differences) == 0 {
				fmt.Fprintln(w, "\nThe set-ups differ in nothing that was recorded.")
			}
			for _, t := range c.Tables() {
				printFindings(w, t)
			}
			fmt.Fprintln(w)
			if len(c.Pairs) == 0 {
				fmt.Fprintln(w, "No setting was measured in both.")
			} else {
				show.Paragraph(w, "", "The two did not take turns, so a change includes whatever else moved between them.")
			}
			return nil
		},
	}
	out.JSONFlag(cmd.Flags())
	return cmd
}

func printFindings(w io.Writer, t report.Table) {
	if len(t.Rows) == 0 {
		return
	}
	rows := show.NewTable(show.Mapped(t.Header, func(cell string) any { return show.Printable(cell) })...)
	for _, row := range t.Rows {
		rows.Add(show.Mapped(row, func(cell string) any { return show.Folded(cell) })...)
	}
	fmt.Fprintf(w, "\n%s:\n%s\n", show.Printable(t.Title), rows.Render())
}
