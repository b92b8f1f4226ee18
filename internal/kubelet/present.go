package kubelet

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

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

// WouldRead reports whether a file of a format, which need not exist yet, is among those that the kubelet starts with.
func (k *Installation) WouldRead(format nodeconfig.Format, file string) bool {
	if info, err := os.Stat(file); err == nil && k.reads(info) {
		return true
	}
	in := func(dir string) bool {
		theirs, _ := os.Stat(k.path(dir))
		ours, _ := os.Stat(filepath.Dir(file))
		return dir != "" && theirs != nil && ours != nil && os.SameFile(theirs, ours)
	}
	if format == nodeconfig.K3s {
		return in(path.Dir(nodeconfig.K3sFile)) && filepath.Base(file) == path.Base(nodeconfig.K3sFile) ||
			in(nodeconfig.K3sFile+".d") && filepath.Ext(file) == ".yaml"
	}
	return format == nodeconfig.Kubelet && filepath.Ext(file) == ".conf" && (k.K3s && in(nodeconfig.K3sDropIns) || in(k.DropIns))
}

// Notes says where the present settings came from, and which of them would win over the decided ones.
func (k *Installation) Notes(target nodeconfig.Target, decided nodeconfig.Config) (notes []string) {
	if len(k.Sources) > 0 {
		notes = append(notes, "The node's present settings were read from "+strings.Join(k.Sources, ", ")+".")
	}
	if target.Format != nodeconfig.Kubelet {
		return notes
	}
	if names := undone(decided, func(c *nodeconfig.Config) { c.ReadFlags(k.Flags) }); names != nil {
		notes = append(notes, "Remove these from the kubelet's flags, which win over any file: --"+strings.Join(names, ", --")+".")
	}
	ours := filepath.Base(cmp.Or(target.File, nodeconfig.DropInName))
	for _, source := range k.Sources {
		if path.Ext(source) != ".conf" || path.Ext(ours) == ".conf" && path.Base(source) <= ours {
			continue
		}
		data, _, _ := ReadFile(k.path(source))
		if names := undone(decided, func(c *nodeconfig.Config) { _ = c.ReadDropIn(data) }); names != nil {
			notes = append(notes, fmt.Sprintf("%s is read later, so its %s would win; remove that there.", source, strings.Join(names, ", ")))
		}
	}
	return notes
}

// undone names, by their flags, the decided settings that would not survive a later change.
func undone(decided nodeconfig.Config, change func(*nodeconfig.Config)) (names []string) {
	var after nodeconfig.Config
	after.ReadFlags(decided.Flags())
	change(&after)
	for _, flag := range decided.Flags() {
		if !slices.Contains(after.Flags(), flag) {
			names = append(names, flag.Name)
		}
	}
	return slices.Compact(names)
}
