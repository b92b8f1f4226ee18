package doctor

import (
	"cmp"
	"fmt"
	"path"

	"github.com/kballard/go-shellquote"
	"k8s.io/utils/cpuset"

	"headroom/internal/machine/topology"
	"headroom/internal/node/nodeconfig"
)

func needsState(n Node) string {
	if n.Kubelet != nil && n.Kubelet.StateUnreadable != nil {
		return "the kubelet's state cannot be read: " + n.Kubelet.StateUnreadable.Error()
	}
	return needsKubelet(n)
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
	report("memory", nodeconfig.MemoryStateFile, n.Kubelet.memoryConflict(n.Nodes))
	return found
}

func policyChange(was, now string) string {
	return fmt.Sprintf("was written under the policy %s, and the settings now say %s", was, now)
}

// cpuConflict follows the kubelet's own validateState. It gives "" for a state that would be accepted.
func (k *Kubelet) cpuConflict(online cpuset.CPUSet) string {
	state := k.CPUState
	switch {
	case k.CPUDamage != nil:
		return "is damaged: " + k.CPUDamage.Error()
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
			return fmt.Sprintf("has the reserved %s in the shared pool, which %s forbids", topology.CPUsText(shared), nodeconfig.StrictReservation)
		}
		online = online.Difference(reserved)
	} else if !reserved.IsSubsetOf(state.Shared) {
		return fmt.Sprintf("has the shared pool %s, which lacks the reserved %s", state.Shared, topology.CPUsText(reserved.Difference(state.Shared)))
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

func (k *Kubelet) memoryConflict(nodes []topology.NUMANode) string {
	state, policy := k.MemoryState, cmp.Or(k.Config.MemoryManagerPolicy, "None")
	switch {
	case k.MemoryDamage != nil:
		return "is damaged: " + k.MemoryDamage.Error()
	case state == nil:
		return ""
	case state.Policy != policy:
		return policyChange(state.Policy, policy)
	}
	for _, node := range nodes {
		switch was, known := state.Nodes[node.ID].MemoryMap["memory"]; {
		case !known:
		case node.Memory > 0 && was.Total != node.Memory:
			return fmt.Sprintf("gives NUMA node %d %d bytes, and it now has %d", node.ID, was.Total, node.Memory)
		case was.SystemReserved != k.Config.ReservedOn(node.ID):
			return fmt.Sprintf("reserves %d bytes on NUMA node %d, and the settings now %d", was.SystemReserved, node.ID, k.Config.ReservedOn(node.ID))
		}
	}
	return ""
}
