package nodecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"headroom/internal/cli/opt"
	"headroom/internal/cli/show"
	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
	"headroom/internal/node/kubelet"
	"headroom/internal/node/nodeconfig"
	"headroom/internal/text/diag"
)

const nodeConfigExamples = `  # A drop-in for the kubelet, and the steps to apply it
  headroom node config -o 50-headroom.conf

  # What would change in k3s's own file; then change it, keeping a copy
  f=/etc/rancher/k3s/config.yaml
  headroom node config --format k3s --merge $f --diff
  headroom node config --format k3s --merge $f -o $f

  # Flags for an older kubelet
  headroom node config --format flags --kubernetes 1.29

  # Pools and networks of virtual functions, and the steps to set SR-IOV up
  headroom node config --format sriov --subnet 192.0.2.0/24 -o sriov.yaml`

type configFlags struct {
	MachineFlags
	kubeletFlags
	reserved                             placement.Wish
	wish                                 nodeconfig.Options
	format, memoryManager, merge, output string
	subnet                               netip.Prefix
	diff                                 bool
}

func nodeConfigCommand() *cobra.Command {
	var f configFlags
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Write the kubelet settings that give pods whole cores of their own",
		Long: "Write the kubelet settings that give Guaranteed pods whole cores of one NUMA node.\n" +
			"The steps to apply them go to standard error. Nothing is restarted.",
		Example: nodeConfigExamples,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	opt.Choice(cmd, &f.format, "format", "the `format` to write",
		string(nodeconfig.Kubelet), string(nodeconfig.K3s), string(nodeconfig.Flags), string(nodeconfig.SRIOV))
	flags.Func("kubernetes", fmt.Sprintf("the node's Kubernetes `version` (default: the installed kubelet's, or %s)", nodeconfig.DefaultVersion),
		opt.Parsed(&f.wish.Version, nodeconfig.ParseVersion))
	flags.StringVar(&f.merge, "merge", "", "put the settings into the text of this existing `file`, which must be your own and not kubeadm's")
	flags.BoolVar(&f.diff, "diff", false, "print what --merge changes, in place of the whole text")
	flags.StringVarP(&f.output, "output", "o", "", "write to this `path`; if it is the merged one, a copy is kept")
	reserveFlags(cmd, &f.reserved)
	opt.Choice(cmd, &f.wish.TopologyPolicy, "topology-policy", "the topology manager's `policy`", nodeconfig.TopologyPolicies...)
	f.wish.TopologyPolicy = "" // without the flag, a stricter present policy stays
	opt.Choice(cmd, &f.memoryManager, "memory-manager", "the memory manager's `mode`, which gives pods their NUMA node's memory", "auto", "on", "off")
	flags.Func("subnet", "with --format sriov, the `network` that the pods' addresses come from (default: DHCP)", opt.Parsed(&f.subnet, nodeconfig.ParseSubnet))
	f.add(cmd)
	f.Add(cmd)
	return cmd
}

// configDocument is the JSON of node config. Scripts rely on its fields; see docs/reference/compatibility.md.
type configDocument struct {
	Format     nodeconfig.Format  `json:"format"`
	Kubernetes string             `json:"kubernetes"`
	Reserved   string             `json:"reserved"`
	Settings   *nodeconfig.Config `json:"settings,omitempty"`
	Pools      []nodeconfig.Pool  `json:"pools,omitempty"`
	Text       string             `json:"text"`
	Diff       string             `json:"diff"`
	Changed    bool               `json:"changed"`
	Saved
	Notes []string `json:"notes"`
	// Notices are the same notes, each with its code.
	Notices []diag.Notice     `json:"notices"`
	Steps   []nodeconfig.Step `json:"steps"`
}

func (f configFlags) run(cmd *cobra.Command) error {
	existing, err := f.existing()
	if err != nil {
		return err
	}
	inv, err := f.Survey()
	if err != nil {
		return err
	}
	d, err := f.compose(cmd.Context(), inv, existing)
	if err != nil {
		return err
	}
	d.Notes = diag.Messages(d.Notices)
	if d.Changed = d.Text != string(existing); f.merge != "" {
		d.Diff = string(diff.Diff(f.merge, existing, f.merge+" (merged)", []byte(d.Text)))
	}
	if f.output != "" {
		if d.Saved, err = f.write(d.Text); err != nil {
			return err
		}
		d.Changed = d.Changed && d.Path != ""
	}
	err = f.Show(cmd, d, func(w io.Writer) {
		if f.diff {
			fmt.Fprint(w, d.Diff)
		} else if f.output == "" {
			fmt.Fprint(w, d.Text)
		}
	})
	if err == nil && !f.AsJSON {
		d.advise(cmd.ErrOrStderr(), f.merge)
	}
	return err
}

// existing is the text of the file to merge into.
func (f configFlags) existing() ([]byte, error) {
	switch format := nodeconfig.Format(f.format); {
	case f.merge == "" && f.diff:
		return nil, errors.New("--diff needs a file to compare with; name it with --merge")
	case f.merge == "":
		return nil, nil
	case format != nodeconfig.Kubelet && format != nodeconfig.K3s:
		return nil, fmt.Errorf("--format %s cannot be merged into a file; leave out --merge, or choose kubelet or k3s", format)
	}
	data, _, err := kubelet.ReadFile(f.merge)
	if err != nil {
		return nil, fmt.Errorf("--merge %s: %w; name the file that holds the settings now, or leave the flag out", f.merge, err)
	}
	return data, nil
}

func (f configFlags) compose(ctx context.Context, inv topology.Inventory, existing []byte) (configDocument, error) {
	target := nodeconfig.Target{Format: nodeconfig.Format(f.format), File: f.output, Merged: f.merge}
	target.Version = cmp.Or(f.wish.Version, nodeconfig.DefaultVersion)
	d := configDocument{Format: target.Format, Kubernetes: target.Version.String()}
	if target.Format == nodeconfig.SRIOV {
		a, err := nodeconfig.Attach(inv, f.subnet)
		if err == nil {
			d.Text, d.Pools, d.Notices, d.Steps = a.Manifests(), a.Pools, a.Notes(), a.Steps(f.output)
		}
		return d, err
	} else if f.subnet.IsValid() {
		return d, errors.New("--subnet is for the virtual functions' networks; add --format sriov, or leave it out")
	}
	node, err := f.node(ctx, &target)
	if err != nil {
		return d, err
	}
	reserved, err := reserve(inv, f.reserved)
	if err != nil {
		return d, err
	}
	f.wish.Version, d.Kubernetes = target.Version, target.Version.String()
	if f.memoryManager != "auto" {
		f.wish.MemoryManager = new(f.memoryManager == "on")
	}
	c, err := node.Compose(inv, reserved, f.wish, target, existing)
	if errors.As(err, new(kubelet.Unmergeable)) {
		err = fmt.Errorf("--merge %s: %w; mend it, or leave out --merge and add the settings by hand", f.merge, err)
	}
	d.Reserved, d.Settings, d.Text, d.Steps, d.Notices = reserved.CPUs.String(), &c.Config, string(c.Text), c.Steps, show.List(c.Notes)
	return d, err
}

// node is the kubelet that the settings are for, whose version goes into the target. It guesses at none of a node's
// present settings: beside a wrong guess, the kubelet would not start.
func (f configFlags) node(ctx context.Context, target *nodeconfig.Target) (*kubelet.Installation, error) {
	node, unreadable, err := f.find(f.root())
	if err != nil {
		return nil, err
	} else if err := f.refuseManaged(node); err != nil {
		return nil, err
	}
	if f.wish.Version == 0 && f.Sysroot == "" {
		installed, err := kubelet.InstalledVersion(ctx, node.K3s || target.Format == nodeconfig.K3s)
		if err != nil {
			return nil, fmt.Errorf("%w, or pass --kubernetes", err)
		}
		target.Version = cmp.Or(installed, target.Version)
	}
	if err := cmp.Or(unreadable, node.Prepare(*target)); err != nil {
		return nil, fmt.Errorf("the node's present settings could not be read (%w); run this as root, mend that file, "+
			"or name others with --kubelet-args", err)
	}
	return node, nil
}

// refuseManaged keeps the settings out of a file that a tool writes anew. The managers' state would outlast them.
func (f configFlags) refuseManaged(node *kubelet.Installation) error {
	for _, given := range [][2]string{{"--merge", f.merge}, {"-o", f.output}} {
		if tool := node.Owner(given[1]); tool != "" {
			return fmt.Errorf("%s %s: %s writes this file anew, and the kubelet would then not start; "+
				"'headroom node config -o %s' writes a drop-in, which lasts", given[0], given[1], tool, nodeconfig.DropInName)
		}
	}
	return nil
}

// write never replaces a file whose text it has not merged.
func (f configFlags) write(text string) (Saved, error) {
	merged, _ := os.Stat(f.merge)
	return Save(f.output, []byte(text), merged, func(there fs.FileInfo) string {
		if merged != nil && os.SameFile(there, merged) {
			return ""
		}
		return "name it with --merge too, or remove it"
	})
}

func (d configDocument) advise(w io.Writer, merged string) {
	if d.Print(w); d.Path == "" && !d.Changed {
		fmt.Fprintln(w, show.Printable(cmp.Or(merged, "The file")+" has these settings already."))
		return
	}
	if len(d.Notes) > 0 {
		fmt.Fprintln(w)
	}
	show.Notes(w, d.Notes)
	PrintSteps(w, "To apply (Headroom restarts nothing):", d.Steps)
}
