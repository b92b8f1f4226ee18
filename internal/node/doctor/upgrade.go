package doctor

import (
	"strings"

	"headroom/internal/node/nodeconfig"
)

func needsKubeadm(n Node) string {
	if reason := needsKubelet(n); reason != "" {
		return reason
	}
	return unless(n.Kubelet.Upgraded != nil, "the kubelet is not kubeadm's")
}

// lostAtUpgrade finds a kubelet that starts only as long as kubeadm's own file keeps some settings.
// The node does not show whether the cluster's ConfigMap has them too, so without a sign of an edit that is a note.
func lostAtUpgrade(n Node) []Finding {
	lost := n.Kubelet.Config.NeededBeyond(*n.Kubelet.Upgraded)
	if len(lost) == 0 {
		return nil
	}
	f := Finding{
		Severity: Note, Summary: "The kubelet depends on a file that kubeadm writes anew",
		Evidence: "Only " + nodeconfig.KubeletFile + " holds " + strings.Join(lost, ", ") + ".",
		Cost: "'kubeadm upgrade' replaces that file from the ConfigMap kube-system/kubelet-config. Unless that, or a patch, " +
			"has the same settings, the kubelet then does not start.",
		Fix: "'headroom node config -o " + nodeconfig.DropInName + "' writes a drop-in, which an upgrade leaves alone, " +
			"and lists the steps to apply it.",
	}
	if n.Kubelet.Edited != "" {
		f.Severity, f.Evidence = Warning, f.Evidence+" It has been edited: "+n.Kubelet.Edited+"."
	}
	return []Finding{f}
}
