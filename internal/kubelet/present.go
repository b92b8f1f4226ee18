package kubelet

import (
	"os"
	"path/filepath"

	"headroom/internal/nodeconfig"
)

// Present is the settings that new ones must fit in with: the node's, and over those the text of
// the file being merged, if the node does not read that already.
func (k *Installation) Present(target nodeconfig.Target, file string, text []byte) (nodeconfig.Config, error) {
	present := k.Config
	if !k.Found() && !target.OnK3s {
		present = nodeconfig.Defaults()
	}
	info, _ := os.Stat(file)
	switch {
	case info == nil || k.reads(info):
		return present, nil
	case target.Format == nodeconfig.K3s:
		flags, err := nodeconfig.ReadK3s(nil, text)
		present.ReadFlags(flags)
		return present, err
	case filepath.Ext(file) == ".conf":
		err := present.ReadDropIn(text)
		return present, err
	default:
		return nodeconfig.ReadMain(text)
	}
}
