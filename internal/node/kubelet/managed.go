package kubelet

import (
	"os"
	"path/filepath"
	"strings"

	"headroom/internal/node/nodeconfig"
)

// Kubeadm is the Owner of the files that it writes.
const Kubeadm = "kubeadm"

// managed are the files and directories that a tool writes anew, at an upgrade or at each start.
var managed = map[string]string{
	nodeconfig.KubeletFile: Kubeadm,
	kubeadmFlags:           Kubeadm,
	nodeconfig.KubeletDir + "/instance-config.yaml":                        Kubeadm,
	nodeconfig.K3sDropIns + "/00-k3s-defaults.conf":                        "k3s",
	nodeconfig.K3sDropIns + "/10-cli-config.conf":                          "k3s",
	nodeconfig.K3sDropIns + "/20-cli-config-dir":                           "k3s",
	"/var/lib/rancher/rke2/agent/etc/kubelet.conf.d/00-rke2-defaults.conf": "RKE2",
	"/etc/kubernetes/kubelet/config.json":                                  "EKS's nodeadm",
	"/home/kubernetes/kubelet-config.yaml":                                 "GKE",
}

// Owner names the tool that would write over a file, or is "". The file may be reached through a link, or lie in a copy of a node's files.
func (k *Installation) Owner(file string) string {
	if file == "" {
		return ""
	}
	info, _ := os.Stat(file)
	target, _ := filepath.EvalSymlinks(file)
	for name, tool := range managed {
		if theirs, err := os.Stat(k.path(name)); err == nil && info != nil && os.SameFile(theirs, info) {
			return tool
		}
		for _, spelling := range []string{file, target} {
			if whole, _ := filepath.Abs(spelling); spelling != "" && strings.Contains(filepath.ToSlash(whole)+"/", name+"/") {
				return tool
			}
		}
	}
	return ""
}
