package nodeconfig

import (
	"cmp"
	"path/filepath"
)

// Format is a spelling of a node's settings.
type Format string

// The formats. All but SRIOV spell a Config.
const (
	Kubelet Format = "kubelet"
	K3s     Format = "k3s"
	Flags   Format = "flags"
	SRIOV   Format = "sriov"
)

// Where the kubelet and k3s keep their files, unless they are told otherwise.
const (
	KubeletDir     = "/var/lib/kubelet"
	KubeletFile    = KubeletDir + "/config.yaml"
	KubeletDropIns = "/etc/kubernetes/kubelet.conf.d"
	K3sFile        = "/etc/rancher/k3s/config.yaml"
	K3sDropIns     = "/var/lib/rancher/k3s/agent/etc/kubelet.conf.d"
)

// DropInName is the name that the steps give a drop-in.
const DropInName = "50-headroom.conf"

// Target is where settings are going.
type Target struct {
	Format  Format
	Version Version
	// File is the one being written, or "" if the user will save the text. Merged is the one whose text it has, or "".
	File, Merged string
	// InPlace says that File is one that the kubelet will read.
	InPlace bool
	// OnK3s says that k3s runs the kubelet.
	OnK3s bool
	// StateDir is the kubelet's own directory, and DropIns its --config-dir; each is "" if unknown.
	StateDir, DropIns string
	// LacksDropIns says that the kubelet has yet to be given DropIns, and Extra where its flags go.
	LacksDropIns bool
	Extra        ExtraArgs
}

// IsDropIn reports whether the settings are to be a file that the kubelet lays over its main one.
func (t Target) IsDropIn() bool {
	return t.Format == Kubelet && t.Version >= withDropIns && (t.Merged == "" || filepath.Ext(t.Merged) == ".conf")
}

// Home is the file whose place the settings are to take, or "" if that is unknown.
func (t Target) Home() string {
	if t.InPlace {
		return t.File
	}
	return cmp.Or(t.Merged, t.File)
}

// K3sDropIn reports whether that is one of the files that k3s reads after its config.yaml.
func (t Target) K3sDropIn() bool {
	home, _ := filepath.Abs(t.Home())
	return t.Home() != "" && filepath.Ext(filepath.Dir(home)) == ".d"
}

// Render spells c in the target's format, within the text of an existing file if there is one.
func (c Config) Render(t Target, existing []byte) ([]byte, error) {
	switch t.Format {
	case K3s:
		return c.mergeK3s(existing, t.K3sDropIn())
	case Flags:
		return c.commandLine(), nil
	default:
		return c.mergeKubelet(existing)
	}
}
