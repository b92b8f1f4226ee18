package doctor

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/kballard/go-shellquote"
	"k8s.io/utils/cpuset"

	"headroom/internal/nodeconfig"
	"headroom/internal/topology"
)

// Kubelet is the settings that a node's kubelet would start with now, and the state that it would find.
type Kubelet struct {
	Config nodeconfig.Config
	// Unreadable is why Config is not known, and StateUnreadable why the state is not.
	Unreadable, StateUnreadable error
	// Dir holds the state files.
	Dir string
	// CPUState is nil, and MemoryPolicy "", where there is no such file or it is damaged.
	CPUState     *nodeconfig.CPUState
	MemoryPolicy string
	// Damage is what is wrong with the text of the CPU manager's file.
	Damage error
}

const staticPolicy = "static"

func (k *Kubelet) policy() string { return cmp.Or(k.Config.CPUManagerPolicy, "none") }

func needsKubelet(n Node) string {
	if n.Kubelet != nil && n.Kubelet.Unreadable != nil {
		return "the kubelet's settings cannot be read: " + n.Kubelet.Unreadable.Error()
	}
	return unless(n.Kubelet != nil, "no kubelet was found")
}

func needsState(n Node) string {
	if n.Kubelet != nil && n.Kubelet.StateUnreadable != nil {
		return "the kubelet's state cannot be read: " + n.Kubelet.StateUnreadable.Error()
	}
	return needsKubelet(n)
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
			Cost:     "The kubelet does not start.",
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
		split.Evidence = fmt.Sprintf("reservedSystemCPUs is %s, which leaves out %s of the same cores.", reserved, cpusText(whole.Difference(reserved)))
		split.Fix = fmt.Sprintf("Reserve %s.", whole) + strings.Replace(stepsToo, "config'", "config --reserved-cpus "+whole.String()+"'", 1)
	case reserved.IsEmpty() && count == 0:
		return []Finding{{
			Severity: Error, Summary: "The static CPU manager has no reserved CPU",
			Evidence: "reservedSystemCPUs is not set, and neither kubeReserved nor systemReserved has any cpu.",
			Cost:     "The kubelet does not start.",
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

func staleState(n Node) (found []Finding) {
	report := func(manager, file, evidence string) {
		if evidence == "" {
			return
		}
		file = path.Join(n.Kubelet.Dir, file)
		found = append(found, Finding{
			Severity: Error, Summary: fmt.Sprintf("The %s manager's state is stale", manager),
			Evidence: file + " " + evidence + ".",
			Cost:     "The kubelet exits as it starts. If it is running now, the node goes down at its next restart.",
			Fix:      fmt.Sprintf("Drain the node, stop the kubelet, run %s and start it again.", shellquote.Join("rm", file)),
		})
	}
	report("CPU", nodeconfig.CPUStateFile, n.Kubelet.cpuConflict(n.Online()))
	if was, now := n.Kubelet.MemoryPolicy, cmp.Or(n.Kubelet.Config.MemoryManagerPolicy, "None"); was != "" && was != now {
		report("memory", nodeconfig.MemoryStateFile, policyChange(was, now))
	}
	return found
}

func policyChange(was, now string) string {
	return fmt.Sprintf("was written under the policy %s, and the settings now say %s", was, now)
}

// cpuConflict follows the kubelet's own validateState. It gives "" for a state that would be accepted.
func (k *Kubelet) cpuConflict(online cpuset.CPUSet) string {
	state := k.CPUState
	switch {
	case k.Damage != nil:
		return "is damaged: " + k.Damage.Error()
	case state == nil:
		return ""
	case state.Policy != k.policy():
		return policyChange(state.Policy, k.policy())
	case state.Policy != staticPolicy || state.Shared.IsEmpty() && len(state.Pods) == 0:
		return ""
	}
	reserved, _ := topology.ParseCPUs(k.Config.ReservedSystemCPUs)
	strict, known := k.Config.Has(nodeconfig.StrictReservation), state.Shared.Union(state.Assigned())
	if strict {
		if shared := reserved.Intersection(state.Shared); !shared.IsEmpty() {
			return fmt.Sprintf("has the reserved %s in the shared pool, which %s forbids", cpusText(shared), nodeconfig.StrictReservation)
		}
		online = online.Difference(reserved)
	} else if !reserved.IsSubsetOf(state.Shared) {
		return fmt.Sprintf("has the shared pool %s, which lacks the reserved %s", state.Shared, cpusText(reserved.Difference(state.Shared)))
	}
	if strict && reserved.IsEmpty() {
		// The kubelet picks the reserved CPUs itself, so only their number is known.
		if known.IsSubsetOf(online) && known.Size()+k.Config.ReservedCPUCount() == online.Size() {
			return ""
		}
	} else if known.Equals(online) {
		return ""
	}
	return fmt.Sprintf("accounts for CPUs %s, and the kubelet now has %s", known, online)
}
