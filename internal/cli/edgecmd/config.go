package edgecmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"headroom/internal/cli/exit"
	"headroom/internal/cli/nodecmd"
	"headroom/internal/cli/opt"
	"headroom/internal/cli/show"
	"headroom/internal/edge"
	"headroom/internal/node/nodeconfig"
	"headroom/internal/storage/bucket"
	"headroom/internal/video/recipe"
)

const edgeConfigExamples = `  # Before a directory, or a bucket
  headroom edge config --origin /srv/videos -o video.vcl
  headroom edge config --origin s3://videos/public -o video.vcl

  # Before a web server, on the CPUs beside a NIC, for one site's pages
  headroom edge config --origin http://10.0.0.5/videos --near eth0 --cors-origins https://www.example.com`

type edgeFlags struct {
	nodecmd.MachineFlags
	edge.Settings
	// served is the directory or bucket that "edge origin" is to serve, if any.
	served       string
	near, output string
	memory       int64
	overwrite    bool
}

func edgeConfigCommand() *cobra.Command {
	f := edgeFlags{Settings: edge.Defaults()}
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Write Varnish's VCL for video, as the edge chart has it",
		Long: "Write Varnish's VCL for HLS and DASH, the same as the edge chart's.\n" +
			"The commands to run it, sized for this machine, go to standard error. Nothing is started.",
		Example: edgeConfigExamples,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.Func("origin", "the `place` to serve: a directory, s3://BUCKET/PREFIX or http://HOST:PORT/PATH", f.setOrigin)
	flags.BoolVar(&f.Synthetic, "synthetic", false, "answer every path below /synthetic/ with 1 MiB, for load tests")
	timeFlag := func(target *edge.Time, name, usage string) {
		flags.Func(name, fmt.Sprintf("%s (default %s)", usage, *target), opt.Parsed(target, parseVCLTime))
	}
	timeFlag(&f.ManifestTTL, "manifest-ttl", "keep a manifest for this `duration`")
	timeFlag(&f.SegmentTTL, "segment-ttl", "keep any other file for this `duration`")
	timeFlag(&f.Stale, "stale", "while the origin fails, serve an expired copy for this `duration`")
	flags.Func("purge-from", "the `list` of addresses and networks that may purge (default 127.0.0.1,::1)", opt.Listed(&f.PurgeFrom, edge.ParsePurger))
	flags.Func("cors-origins", "the `list` of sites whose pages may play (default *)", opt.Listed(&f.CORSOrigins, edge.ParseSite))
	flags.Func("memory", "`size` of the memory that Varnish may take in all (default: half of the machine's)", opt.Parsed(&f.memory, opt.ParseMemory))
	flags.StringVar(&f.near, "near", "", "keep Varnish to the NUMA node of a `device`: the NIC that viewers come through")
	flags.StringVarP(&f.output, "output", "o", "", "write to this `path`")
	flags.BoolVarP(&f.overwrite, "overwrite", "y", false, "replace that file if it exists, and keep a copy")
	f.Add(cmd)
	return cmd
}

// parseVCLTime keeps the user's spelling where VCL has it too.
func parseVCLTime(text string) (edge.Time, error) {
	if spelled, err := edge.ParseTime(text); err == nil {
		return spelled, nil
	}
	length, err := recipe.ParseLength(text)
	if err == nil && length%time.Second != 0 {
		err = errors.New("give whole seconds, such as 2s or 90s")
	}
	if err != nil {
		return "", err
	}
	return edge.ParseTime(fmt.Sprintf("%ds", int64(length/time.Second)))
}

func (f *edgeFlags) setOrigin(text string) (err error) {
	if f.served = ""; bucket.IsURL(text) {
		f.served, text = text, "http://"+originAddress
	} else if text != "" && !strings.Contains(text, "://") {
		if _, notHost := edge.ParseOrigin("http://" + text); notHost == nil && strings.Contains(text, ":") {
			return errors.New("write a server as http://" + text)
		}
		if f.served, err = filepath.Abs(text); err != nil {
			return err
		}
		text = "http://" + originAddress
	}
	f.Origin, err = edge.ParseOrigin(text)
	return err
}

// edgeDocument is the JSON of edge config. Scripts rely on its fields; see docs/reference/compatibility.md.
type edgeDocument struct {
	Text string `json:"text"`
	edge.Sizes
	// CPUs is "" where Varnish may use them all.
	CPUs string `json:"cpus"`
	nodecmd.Saved
	Steps []nodeconfig.Step `json:"steps"`
}

func (f *edgeFlags) run(cmd *cobra.Command) error {
	if f.Origin == (edge.Origin{}) && !f.Synthetic {
		return errors.New("say what to serve: --origin with a directory, s3://BUCKET/PREFIX or http://HOST:PORT/PATH, or else --synthetic")
	}
	var d edgeDocument
	var err error
	if d.Sizes, d.CPUs, err = f.size(); err != nil {
		return err
	}
	if d.Text, err = f.VCL(); err != nil {
		return exit.Failure(err)
	}
	if f.output != "" {
		if d.Saved, err = f.write(d.Text); err != nil {
			return err
		}
	}
	d.Steps = f.steps(d)
	err = f.Show(cmd, d, func(w io.Writer) {
		if f.output == "" {
			fmt.Fprint(w, d.Text)
		}
	})
	if err == nil && !f.AsJSON {
		if d.Print(cmd.ErrOrStderr()); f.output != "" && d.Path == "" {
			fmt.Fprintln(cmd.ErrOrStderr(), show.Printable(f.output+" has these settings already."))
		}
		nodecmd.PrintSteps(cmd.ErrOrStderr(), "To run it (Headroom starts nothing):", d.Steps)
	}
	return err
}

func (f *edgeFlags) size() (sizes edge.Sizes, cpus string, err error) {
	inv, err := f.Survey()
	if err != nil && (f.Sysroot != "" || f.near != "") {
		return sizes, "", err
	}
	count, memory := cmp.Or(len(inv.CPUs), runtime.NumCPU()), inv.Memory
	if f.near != "" {
		nic, err := inv.Device(f.near)
		if err != nil {
			return sizes, "", fmt.Errorf("--near: %w", err)
		}
		beside := inv.Beside(nic)
		if beside.IsEmpty() {
			return sizes, "", fmt.Errorf("the firmware puts %s on no NUMA node with CPUs; leave out --near", nic.Name())
		}
		// Memory is fitted in step with CPUs.
		count, memory, cpus = beside.Size(), memory*int64(beside.Size())/int64(count), beside.String()
	}
	if memory = cmp.Or(f.memory, memory/2, 1<<30); memory < edge.MinMemory {
		return sizes, "", fmt.Errorf("%s is too little for Varnish; give --memory %dMi or more", show.Memory(memory), edge.MinMemory>>20)
	}
	return edge.Size(count, memory), cpus, nil
}

func (f *edgeFlags) write(text string) (nodecmd.Saved, error) {
	return nodecmd.Save(f.output, []byte(text), nil, func(fs.FileInfo) string {
		if f.overwrite {
			return ""
		}
		return "pass --overwrite to replace it"
	})
}

func (f *edgeFlags) steps(d edgeDocument) (steps []nodeconfig.Step) {
	if f.served != "" {
		steps = append(steps, nodeconfig.Step{Do: "Start the origin", Command: shellquote.Join("headroom", "edge", "origin", f.served)})
	}
	file := "FILE"
	if f.output != "" {
		file, _ = filepath.Abs(f.output) // Varnish looks for a relative name in its own directories
	}
	command := slices.Concat([]string{"env", d.Allocator(), "varnishd", "-F", "-a", ":6081", "-f", file}, d.Flags())
	if d.CPUs != "" {
		command = slices.Insert(command, 0, "taskset", "-c", d.CPUs)
	}
	return append(steps, nodeconfig.Step{
		Do: fmt.Sprintf("Start Varnish 7.1 or newer as root, with %s of storage and up to %d threads. Its own user must be able to read the file. "+
			"Where it runs as a service, give the variable and the flags to 'systemctl edit --full varnish' instead", show.Memory(d.Storage), d.Threads),
		Command: shellquote.Join(command...),
	})
}
