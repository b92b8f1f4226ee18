package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/kballard/go-shellquote"

	"headroom/internal/machine/topology"
	"headroom/internal/node/nodeconfig"
)

// Kubelet is the settings that a node's kubelet would start with now, and the state that it would find.
type Kubelet struct {
	Config nodeconfig.Config
	// Flags are those of its command line, which Config includes.
	Flags []nodeconfig.Flag
	// Unreadable is why Config is not known, and StateUnreadable why the state is not.
	Unreadable, StateUnreadable error
	// UnreadDropIn is a file of settings where the kubelet does not look, and MissingDropIns a --config-dir that is not there.
	UnreadDropIn, MissingDropIns string
	// Upgraded is the settings without those of kubeadm's own file, or nil where kubeadm has none. Edited is a sign of an edit there.
	Upgraded *nodeconfig.Config
	Edited   string
	// Dir holds the state files.
	Dir string
	// A state is nil where there is no such file, or where its text is damaged.
	CPUState                *nodeconfig.CPUState
	MemoryState             *nodeconfig.MemoryState
	CPUDamage, MemoryDamage error
}

const (
	staticPolicy = "static"
	noStart      = "The kubelet does not start."
)

func (k *Kubelet) policy() string { return cmp.Or(k.Config.CPUManagerPolicy, "none") }

func needsKubelet(n Node) string {
	if n.Kubelet != nil && n.Kubelet.Unreadable != nil {
		return "the kubelet's settings cannot be read: " + n.Kubelet.Unreadable.Error()
	}
	return unless(n.Kubelet != nil, "no kubelet was found")
}

// needsFiles lets through settings that were read but make no sense, which are a finding of their own.
func needsFiles(n Node) string {
	if k := n.Kubelet; k != nil && !errors.Is(k.Unreadable, fs.ErrPermission) && !errors.Is(k.Unreadable, fs.ErrNotExist) {
		return ""
	}
	return needsKubelet(n)
}

func badSettings(n Node) []Finding {
	if err := n.Kubelet.Unreadable; err != nil {
		return []Finding{{
			Severity: Warning, Summary: "A file of the kubelet's settings is malformed", Evidence: err.Error() + ".",
			Cost: "The kubelet may not start, and its other settings cannot be checked.", Fix: "Mend the file at that place.",
		}}
	}
	if err := cmp.Or(nodeconfig.CheckFlags(n.Kubelet.Flags), n.Kubelet.Config.CheckReservedMemory()); err != nil {
		return []Finding{{
			Severity: Error, Summary: "The kubelet refuses its settings", Evidence: err.Error() + ".",
			Cost: noStart, Fix: "'headroom node config' writes them anew, and lists the steps to apply them.",
		}}
	}
	if dir := n.Kubelet.MissingDropIns; dir != "" {
		return []Finding{{
			Severity: Error, Summary: "The kubelet's directory of drop-ins is missing", Evidence: "Its --config-dir is " + dir + ".",
			Cost: noStart, Fix: "Put the drop-ins back, or run " + shellquote.Join("mkdir", "-p", dir) + ".",
		}}
	}
	if file := n.Kubelet.UnreadDropIn; file != "" {
		return []Finding{{
			Severity: Warning, Summary: "The kubelet does not read Headroom's drop-in", Evidence: "No --config-dir leads it to " + file + ".",
			Cost: "The settings there do nothing.", Fix: "'headroom node config' lists the steps to apply them.",
		}}
	}
	return nil
}

func managerOff(n Node) []Finding {
	if n.Kubelet.policy() == staticPolicy {
		return nil
	}
	return []Finding{{
		Severity: Note, Summary: "The kubelet gives no pod CPUs of its own",
		Evidence: fmt.Sprintf("Its cpuManagerPolicy is %s.", n.Kubelet.policy()),
		Cost:     "Every pod moves over every CPU, held back only by its quota. " + pinningGain,
		Fix:      "'headroom node config' writes the settings, and lists the steps to apply them.",
	}}
}

func badReservation(n Node) []Finding {
	const stepsToo = " 'headroom node config' writes that, and lists the steps to apply it."
	config := n.Kubelet.Config
	reserved, err := topology.ParseCPUs(config.ReservedSystemCPUs)
	if absent := reserved.Difference(n.Online()); err != nil || !absent.IsEmpty() {
		return []Finding{{
			Severity: Error, Summary: "The reserved CPUs are not this machine's",
			Evidence: fmt.Sprintf("reservedSystemCPUs is %q, and the online CPUs are %s.", config.ReservedSystemCPUs, n.Online()),
			Cost:     noStart,
			Fix:      "Reserve whole cores of this machine." + stepsToo,
		}}
	}
	if n.Kubelet.policy() != staticPolicy {
		return nil
	}
	split := Finding{
		Severity: Warning, Summary: "The reserved CPUs split a core",
		Cost: "The pod that gets the sibling shares its core with the system's daemons. Under full-pcpus-only no pod can have it, " +
			"although the scheduler counts it, and the last pod fails with SMTAlignmentError.",
	}
	// Given only an amount, the kubelet takes whole cores first, then part of one.
	count, threads := config.ReservedCPUCount(), n.Largest(topology.Core)
	switch whole := n.WholeCores(reserved); {
	case !whole.Equals(reserved):
		split.Evidence = fmt.Sprintf("reservedSystemCPUs is %s, which leaves out %s of the same cores.", reserved, topology.CPUsText(whole.Difference(reserved)))
		split.Fix = fmt.Sprintf("Reserve %[1]s. 'headroom node config --reserved-cpus %[1]s' writes that, and lists the steps to apply it.", whole)
	case reserved.IsEmpty() && count == 0:
		return []Finding{{
			Severity: Error, Summary: "The static CPU manager has no reserved CPU",
			Evidence: "reservedSystemCPUs is not set, and neither kubeReserved nor systemReserved has any cpu.",
			Cost:     noStart,
			Fix:      "Reserve a whole core." + stepsToo,
		}}
	case reserved.IsEmpty() && count%threads != 0 && len(n.CPUs) == threads*n.Count(topology.Core):
		split.Evidence = fmt.Sprintf("The cpu of kubeReserved and systemReserved rounds up to %d, and a core has %d CPUs.", count, threads)
		split.Fix = "Name whole cores in reservedSystemCPUs." + stepsToo
	default:
		return nil
	}
	return []Finding{split}
}
