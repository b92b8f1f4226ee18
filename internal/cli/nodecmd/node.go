package nodecmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"headroom/internal/cli/opt"
	"headroom/internal/cli/show"
	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
	"headroom/internal/node/kubelet"
)

// Node is "headroom node".
func Node() *cobra.Command {
	return opt.Group(&cobra.Command{
		Use:     "node",
		Short:   "Show a machine, plan its workers, and write its kubelet settings",
		Example: "  headroom node show\n  headroom node plan --cpus-per-worker 6\n  headroom node config --format k3s",
	}, nodeShowCommand(), nodePlanCommand(), nodeConfigCommand())
}

// MachineFlags are those of every command that looks at a machine.
type MachineFlags struct {
	show.Printer
	Sysroot string
}

// Add gives a command the flags, and no arguments.
func (m *MachineFlags) Add(cmd *cobra.Command) {
	cmd.Args, cmd.Flags().SortFlags = opt.OnlyFlags, false
	cmd.Flags().StringVar(&m.Sysroot, "sysroot", "", "read another machine from this `directory`, which holds a copy of its sys/ and proc/")
	m.JSONFlag(cmd.Flags())
	cobra.CheckErr(cmd.MarkFlagDirname("sysroot"))
}

func (m *MachineFlags) root() string { return cmp.Or(m.Sysroot, "/") }

// Survey reads the machine that the flags name.
func (m *MachineFlags) Survey() (topology.Inventory, error) {
	inv, err := topology.Survey(os.DirFS(m.root()))
	if err == nil {
		return inv, nil
	}
	switch info, statErr := os.Stat(m.root()); {
	case m.Sysroot == "":
		return inv, fmt.Errorf("%w, which only Linux has; pass --sysroot with a copy of a Linux machine's", err)
	case statErr != nil:
		return inv, fmt.Errorf("--sysroot %s: %w; name the directory that holds sys/ and proc/", m.Sysroot, errors.Unwrap(statErr))
	case !info.IsDir():
		return inv, fmt.Errorf("--sysroot %s is a file; unpack it, and name the directory that holds sys/ and proc/", m.Sysroot)
	default:
		return inv, fmt.Errorf("--sysroot %s: %w; name the directory that holds sys/ and proc/", m.Sysroot, err)
	}
}

// kubeletFlags say where a kubelet is that cannot be found, as when it is stopped.
type kubeletFlags struct{ args []string }

func (k *kubeletFlags) add(cmd *cobra.Command) {
	cmd.Flags().Func("kubelet-args", "the kubelet's `arguments`, such as '--config FILE' (default: the running one's, k3s's or kubeadm's)",
		opt.Parsed(&k.args, shellquote.Split))
}

// find tells a fault in what the user named from one in what was found, which only limits what is known.
func (k *kubeletFlags) find(root string) (found *kubelet.Installation, unreadable, err error) {
	if found, unreadable = kubelet.Find(root, k.args); unreadable != nil && k.args != nil {
		return nil, nil, fmt.Errorf("--kubelet-args: %w; give the arguments that the kubelet is started with", unreadable)
	}
	return found, unreadable, nil
}

// reserveFlags are shared, so that a node's plan and its settings agree.
func reserveFlags(cmd *cobra.Command, wish *placement.Wish) {
	flags := cmd.Flags()
	flags.Func("reserved-cores", "`number` of whole cores kept for the system (default: one CPU in 64, in whole cores)", opt.Optional(&wish.Cores, opt.Between(0, 8192)))
	flags.Func("reserved-cpus", "keep this `list` of CPUs instead, such as 0,64", opt.Optional(&wish.CPUs, opt.ParseCPUs))
	flags.Func("reserved-memory", "`size` of the memory kept for the system (default: a 32nd of the memory, from 1Gi to 8Gi)", opt.Optional(&wish.Memory, opt.ParseMemory))
}

func reserve(inv topology.Inventory, wish placement.Wish) (placement.Reservation, error) {
	if wish.Cores != nil && wish.CPUs != nil {
		return placement.Reservation{}, errors.New("--reserved-cores and --reserved-cpus say the same thing in two ways; give only one")
	}
	return placement.Reserve(inv, wish)
}
