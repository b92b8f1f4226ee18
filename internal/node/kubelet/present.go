package kubelet

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"headroom/internal/node/nodeconfig"
	"headroom/internal/text/diag"
)

// Present is the settings that new ones must fit in with: the node's, and over those the text of
// the file being merged, if the node does not read that already.
func (k *Installation) Present(target nodeconfig.Target, text []byte) (nodeconfig.Config, error) {
	present := k.Config
	if !k.Found() && !target.OnK3s {
		present = nodeconfig.Defaults()
	}
	switch {
	case target.Merged == "" || k.source(target.Merged) != "":
		return present, nil
	case target.Format == nodeconfig.K3s:
		flags, err := nodeconfig.ReadK3s(nil, text)
		present.ReadFlags(flags)
		return present, err
	case k.K3s || filepath.Ext(target.Merged) == ".conf":
		err := present.ReadDropIn(text)
		return present, err
	default:
		return nodeconfig.ReadMain(text)
	}
}

// WouldRead reports whether a file of a format, which need not exist yet, is among those that the kubelet starts with.
func (k *Installation) WouldRead(format nodeconfig.Format, file string) bool {
	if k.source(file) != "" {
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

// Notes says where the present settings came from, and which of them would spoil the decided ones, whose text is given.
func (k *Installation) Notes(target nodeconfig.Target, decided nodeconfig.Config, text []byte) (notes []diag.Notice) {
	if len(k.Sources) > 0 {
		notes = append(notes, diag.New(diag.SettingsRead, "The node's present settings were read from %s.", strings.Join(k.Sources, ", ")))
	}
	if target.Format == nodeconfig.Kubelet && !k.K3s && target.Merged != "" && path.Ext(target.Merged) != ".conf" {
		notes = append(notes, diag.New(diag.SettingsConflict, "If a tool writes %s anew, the kubelet will not start without these settings. "+
			"In that case, leave out --merge for a drop-in.", target.Merged))
	}
	decided.SystemReserved, decided.EvictionHard = nil, nil // they repeat what the other files and the flags say
	warn := func(format string, after nodeconfig.Config) {
		if names := overridden(decided, after); names != nil {
			notes = append(notes, diag.New(diag.SettingsConflict, format, "--"+strings.Join(names, ", --")))
		}
	}
	switch target.Format {
	case nodeconfig.K3s:
		warn("Another of those files would change %s. Remove that there, and name each later list kubelet-arg+, "+
			"or it replaces this one.", settings(k.k3sFlagsWith(target, text)))
	case nodeconfig.Flags:
		warn("Remove the kubelet's present %s, which would be added to the new.", settings(slices.Concat(k.Flags, decided.Flags())))
	default:
		after := settings(decided.Flags())
		after.ReadFlags(k.Flags)
		warn("Remove these from the kubelet's flags, which win over any file: %s.", after)
		notes = append(notes, k.laterDropIns(target, decided)...)
	}
	return notes
}

func (k *Installation) laterDropIns(target nodeconfig.Target, decided nodeconfig.Config) (notes []diag.Notice) {
	// A main file has no rank, and comes before every drop-in.
	source := k.source(target.Home())
	ours := k.ranks[source]
	if name := filepath.Base(cmp.Or(target.Home(), nodeconfig.DropInName)); source == "" && path.Ext(name) == ".conf" {
		ours = name
	}
	for _, source := range k.Sources {
		if k.ranks[source] <= ours {
			continue
		}
		data, _, _ := ReadFile(k.path(source))
		after := settings(decided.Flags())
		_ = after.ReadDropIn(data)
		if names := overridden(decided, after); names != nil {
			notes = append(notes, diag.New(diag.SettingsConflict,
				"%s is read later, so its %s would win; remove that there.", source, strings.Join(names, ", ")))
		}
	}
	return notes
}

func settings(flags []nodeconfig.Flag) (c nodeconfig.Config) {
	c.ReadFlags(flags)
	return c
}

// overridden names, by their flags, the decided settings that have not survived. Only reserved memory suffers from an addition.
func overridden(decided, after nodeconfig.Config) (names []string) {
	for _, flag := range decided.Flags() {
		if !slices.Contains(after.Flags(), flag) || flag.Name == nodeconfig.ReservedMemoryFlag && len(after.ReservedMemory) != len(decided.ReservedMemory) {
			names = append(names, flag.Name)
		}
	}
	return slices.Compact(names)
}
