package nodecmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"headroom/internal/cli/exit"
	"headroom/internal/cli/opt"
	"headroom/internal/cli/setting"
	"headroom/internal/cli/show"
	"headroom/internal/node/doctor"
	"headroom/internal/node/doctor/observe"
)

const doctorExamples = `  # This machine, and the encoders running on it
  sudo headroom doctor

  # An encoder that it does not know by name
  headroom doctor --process my-encoder

  # Would this be a good set of CPUs for one encoder?
  headroom doctor --cpus 0,1,62,64,65,126`

type doctorFlags struct {
	MachineFlags
	kubeletFlags
	observe.Request
}

// Doctor is "headroom doctor".
func Doctor() *cobra.Command {
	var f doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a machine and the encoders and caches running on it",
		Long: "Check a machine, its kubelet and the encoders and caches running on it, whoever started them.\n" +
			"Nothing is changed. The exit status is 1 if there is an error or a warning.",
		Example: doctorExamples,
		RunE: func(cmd *cobra.Command, _ []string) error {
			node, err := f.observe(cmd.Context())
			if err = cmp.Or(cmd.Context().Err(), err); err != nil {
				return err
			}
			d := diagnose(node)
			if err := f.Show(cmd, d, d.print); err != nil || d.OK {
				return err
			}
			return exit.Status(exit.Failed)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.Encoders, "process", nil, "also take the processes of this `name` or PID for encoders; may be repeated")
	flags.StringArrayVar(&f.Caches, "cache", nil, "also take the processes of this `name` or PID for caches; may be repeated")
	flags.StringArrayVar(&f.NICs, "nic", nil, "the `NIC` that the caches serve through (default: those with a link); may be repeated")
	flags.Func("cpus", "also judge this `list` of CPUs as if an encoder ran on it; may be repeated", func(text string) error {
		cpus, err := opt.ParseCPUs(text)
		f.Trials = append(f.Trials, cpus)
		return err
	})
	opt.FFmpeg(flags, &f.FFmpeg)
	f.add(cmd)
	f.Add(cmd)
	return cmd
}

// observe gathers what the doctor judges. Other systems than Linux show only their ffmpeg.
func (f doctorFlags) observe(ctx context.Context) (doctor.Node, error) {
	inv, err := f.Survey()
	if err != nil && (runtime.GOOS == "linux" || f.MachineFlags.Sysroot != "" || f.Trials != nil) {
		return doctor.Node{}, err
	}
	found, unreadable, err := f.find(f.root())
	if err != nil {
		return doctor.Node{}, err
	}
	f.Request.Sysroot = f.MachineFlags.Sysroot
	node, err := f.Node(ctx, inv)
	node.Kubelet = observe.Kubelet(found, unreadable)
	return node, err
}

// diagnosis is the JSON of doctor. Scripts rely on its fields; see docs/reference/compatibility.md.
type diagnosis struct {
	OK bool `json:"ok"`
	doctor.Report
	Encoders []encoderEntry `json:"encoders"`
	Caches   []cacheEntry   `json:"caches"`
}

type cacheEntry struct {
	PID  int      `json:"pid"`
	Name string   `json:"name"`
	CPUs string   `json:"cpus"`
	NICs []string `json:"nics"`
	Pod  string   `json:"pod_uid"`
}

type encoderEntry struct {
	PID     int     `json:"pid"`
	Name    string  `json:"name"`
	Threads int     `json:"threads"`
	CPUs    string  `json:"cpus"`
	Quota   float64 `json:"quota_cpus"`
	Pod     string  `json:"pod_uid"`
	QoS     string  `json:"pod_qos"`
}

func diagnose(node doctor.Node) diagnosis {
	d := diagnosis{Report: doctor.Examine(node), Encoders: []encoderEntry{}, Caches: []cacheEntry{}}
	d.OK = d.Report.OK()
	for i, f := range d.Findings {
		d.Findings[i].Evidence = setting.InFlags(f.Evidence)
	}
	for _, e := range node.Encoders {
		d.Encoders = append(d.Encoders, encoderEntry{e.PID, e.Name, e.Threads, e.CPUs.String(), e.Quota(), e.Pod.UID, string(e.Pod.QoS)})
	}
	for _, c := range node.Caches {
		d.Caches = append(d.Caches, cacheEntry{c.PID, c.Name, c.CPUs.String(), show.Mapped(c.NICs, func(n doctor.NIC) string { return n.Address }), c.Pod.UID})
	}
	return d
}

func (d diagnosis) print(w io.Writer) {
	// A full node can have the same fault in each of sixty encoders.
	const mostAlike = 3
	alike, counts := map[string]int{}, map[doctor.Severity]int{}
	for _, f := range d.Findings {
		alike[f.Check]++
	}
	shown := map[string]int{}
	for _, f := range d.Findings {
		counts[f.Severity]++
		if shown[f.Check]++; shown[f.Check] > mostAlike {
			continue
		}
		fmt.Fprintf(w, "%s: %s (%s)\n", f.Severity, f.Summary, f.Check)
		if len(f.PIDs) > 0 {
			show.Paragraph(w, "  Process   ", strings.Join(show.Mapped(f.PIDs, strconv.Itoa), ", "))
		}
		show.Paragraph(w, "  Evidence  ", f.Evidence)
		show.Paragraph(w, "  Cost      ", f.Cost)
		show.Paragraph(w, "  Fix       ", f.Fix)
		if more := alike[f.Check] - mostAlike; shown[f.Check] == mostAlike && more > 0 {
			fmt.Fprintf(w, "  There %s like this; --json lists them.\n", english.PluralWord(more, "is 1 more", fmt.Sprintf("are %d more", more)))
		}
		fmt.Fprintln(w)
	}
	if len(d.Passed) > 0 {
		show.Paragraph(w, "Passed   ", strings.Join(d.Passed, ", "))
	}
	d.printSkipped(w)
	running := english.Plural(len(d.Encoders), "encoder", "")
	if len(d.Caches) > 0 {
		running += " and " + english.Plural(len(d.Caches), "cache", "")
	}
	fmt.Fprintf(w, "%s, %s and %s, with %s running.\n", english.Plural(counts[doctor.Error], "error", ""),
		english.Plural(counts[doctor.Warning], "warning", ""), english.Plural(counts[doctor.Note], "note", ""), running)
}

func (d diagnosis) printSkipped(w io.Writer) {
	var reasons []string
	checks := map[string][]string{}
	for _, skip := range d.Skipped {
		if checks[skip.Reason] = append(checks[skip.Reason], skip.Check); !slices.Contains(reasons, skip.Reason) {
			reasons = append(reasons, skip.Reason)
		}
	}
	label := "Skipped  "
	for _, reason := range reasons {
		show.Paragraph(w, label, strings.Join(checks[reason], ", ")+": "+reason)
		label = strings.Repeat(" ", len(label))
	}
}
