package kubelet

import (
	"cmp"

	"headroom/internal/node/nodeconfig"
)

// Prepare makes the kubelet what it will be once the steps for a target have been followed. One that has no directory
// of drop-ins is then given one, and what lies there counts.
func (k *Installation) Prepare(target nodeconfig.Target) error {
	if k.K3s || k.DropIns != "" || !target.IsDropIn() {
		return nil
	}
	if k.kubeadm() {
		s, _ := k.readService() // it may have been given one since it started
		k.DropIns = lastFlag(s.flags, "config-dir")
	}
	k.lacksDropIns, k.DropIns = k.DropIns == "", cmp.Or(k.DropIns, nodeconfig.KubeletDropIns)
	if !k.Found() {
		return nil
	}
	err := k.readDropIns()
	k.Config.ReadFlags(k.Flags)
	return err
}

// UnreadDropIn is Headroom's drop-in, if it is in its usual place and the kubelet does not look there.
func (k *Installation) UnreadDropIn() string {
	const name = nodeconfig.KubeletDropIns + "/" + nodeconfig.DropInName
	if data, _, _ := ReadFile(k.path(name)); data == nil || k.source(k.path(name)) != "" {
		return ""
	}
	return name
}

// MissingDropIns is the kubelet's --config-dir, if there is no such directory.
func (k *Installation) MissingDropIns() string {
	if k.K3s || k.DropIns == "" || k.existing(k.DropIns) != nil {
		return ""
	}
	return k.DropIns
}
