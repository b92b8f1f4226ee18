package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
	"headroom/internal/node/kubelet"
)

func nodeCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "node",
		Short:   "Show a machine, plan its workers, and write its kubelet settings",
		Example: "  headroom node show\n  headroom node plan --cpus-per-worker 6\n  headroom node config --format k3s",
	}, nodeShowCommand(), nodePlanCommand(), nodeConfigCommand())
}

// machineFlags are those of every command that looks at a machine.
type machineFlags struct {
	printer
	sysroot string
}

func (m *machineFlags) add(cmd *cobra.Command) {
	cmd.Args, cmd.Flags().SortFlags = onlyFlags, false
	cmd.Flags().StringVar(&m.sysroot, "sysroot", "", "read another machine from this `directory`, which holds a copy of its sys/ and proc/")
	m.jsonFlag(cmd.Flags())
	cobra.CheckErr(cmd.MarkFlagDirname("sysroot"))
}

func (m *machineFlags) root() string { return cmp.Or(m.sysroot, "/") }

func (m *machineFlags) survey() (topology.Inventory, error) {
	inv, err := topology.Survey(os.DirFS(m.root()))
	if err == nil {
		return inv, nil
	}
	switch info, statErr := os.Stat(m.root()); {
	case m.sysroot == "":
		return inv, fmt.Errorf("%w, which only Linux has; pass --sysroot with a copy of a Linux machine's", err)
	case statErr != nil:
		return inv, fmt.Errorf("--sysroot %s: %w; name the directory that holds sys/ and proc/", m.sysroot, errors.Unwrap(statErr))
	case !info.IsDir():
		return inv, fmt.Errorf("--sysroot %s is a file; unpack it, and name the directory that holds sys/ and proc/", m.sysroot)
	default:
		return inv, fmt.Errorf("--sysroot %s: %w; name the directory that holds sys/ and proc/", m.sysroot, err)
	}
}

// kubeletFlags say where a kubelet is that cannot be found, as when it is stopped.
type kubeletFlags struct{ args []string }

func (k *kubeletFlags) add(cmd *cobra.Command) {
	cmd.Flags().Func("kubelet-args", "the kubelet's `arguments`, such as '--config FILE' (default: the running one's, k3s's or kubeadm's)",
		parsed(&k.args, shellquote.Split))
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
	flags.Func("reserved-cores", "`number` of whole cores kept for the system (default: one CPU in 64, in whole cores)", optional(&wish.Cores, between(0, 8192)))
	flags.Func("reserved-cpus", "keep this `list` of CPUs instead, such as 0,64", optional(&wish.CPUs, parseCPUs))
	flags.Func("reserved-memory", "`size` of the memory kept for the system (default: a 32nd of the memory, from 1Gi to 8Gi)", optional(&wish.Memory, parseMemory))
}

func reserve(inv topology.Inventory, wish placement.Wish) (placement.Reservation, error) {
	if wish.Cores != nil && wish.CPUs != nil {
		return placement.Reservation{}, errors.New("--reserved-cores and --reserved-cpus say the same thing in two ways; give only one")
	}
	return placement.Reserve(inv, wish)
}
