package kubelet

import (
	"cmp"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"headroom/internal/node/nodeconfig"
)

// unitDirs hold the drop-ins of the kubelet's systemd service. Of two with one name, the later counts.
var unitDirs = []string{
	"/lib/systemd/system/kubelet.service.d", "/usr/lib/systemd/system/kubelet.service.d", "/etc/systemd/system/kubelet.service.d",
}

const (
	kubeadmUnit  = "10-kubeadm.conf"
	kubeadmFlags = nodeconfig.KubeletDir + "/kubeadm-flags.env"
	// usualUnit stands for the one that kubeadm's packages install, where that is not to be seen.
	usualUnit = "EnvironmentFile=" + kubeadmFlags + "\nEnvironmentFile=/etc/default/kubelet\nEnvironmentFile=/etc/sysconfig/kubelet\n" +
		"ExecStart=kubelet --config=" + nodeconfig.KubeletFile + " $KUBELET_KUBEADM_ARGS $" + nodeconfig.ExtraArgsVariable + "\n"
)

// service is how systemd would start kubeadm's kubelet now.
type service struct {
	flags []nodeconfig.Flag
	// files are those of its variables that exist.
	files []string
	extra nodeconfig.ExtraArgs
}

func (k *Installation) readService() (s service, _ error) {
	unit, err := k.readUnit()
	if err != nil {
		return s, err
	}
	variables, command, files := map[string]string{}, "", []string{}
	for key, value := range assignments(unit) {
		switch key {
		case "Environment":
			words, _ := shellquote.Split(value)
			maps.Insert(variables, assignments(strings.Join(words, "\n")))
		case "EnvironmentFile":
			files = append(files, strings.TrimPrefix(value, "-"))
		case "ExecStart":
			command = value
		}
	}
	// A variable in one of the files wins over the unit's.
	s.files = k.existing(files...)
	for _, file := range s.files {
		data, _, err := ReadFile(k.path(file))
		if err != nil {
			return s, named(file, err)
		}
		for name, value := range assignments(string(data)) {
			words, _ := shellquote.Split(value)
			if variables[name] = strings.Join(words, " "); name == nodeconfig.ExtraArgsVariable && file != kubeadmFlags {
				s.extra = nodeconfig.ExtraArgs{File: file, Assigned: true}
			}
		}
	}
	for _, file := range slices.Concat(s.files, files) {
		if file != kubeadmFlags {
			s.extra.File = cmp.Or(s.extra.File, file)
		}
	}
	if s.extra.Value = variables[nodeconfig.ExtraArgsVariable]; !strings.Contains(command, nodeconfig.ExtraArgsVariable) {
		s.extra = nodeconfig.ExtraArgs{}
	}
	words, _ := shellquote.Split(os.Expand(command, func(name string) string { return variables[name] }))
	s.flags = nodeconfig.ParseFlags(words)
	return s, nil
}

// readUnit joins the service's drop-ins, in systemd's order.
func (k *Installation) readUnit() (unit string, _ error) {
	texts := map[string]string{kubeadmUnit: usualUnit}
	for _, dir := range unitDirs {
		files, err := k.list(dir, ".conf")
		if err != nil {
			return "", err
		}
		for _, file := range files {
			data, _, err := ReadFile(k.path(file))
			if err != nil {
				return "", named(file, err)
			}
			texts[path.Base(file)] = string(data)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		unit += texts[name] + "\n"
	}
	return unit, nil
}

// assignments yields the lines of the form name=value in a unit, or in a file of variables.
func assignments(text string) func(yield func(name, value string) bool) {
	return func(yield func(name, value string) bool) {
		for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
			if name, value, is := strings.Cut(line, "="); is && !yield(strings.TrimSpace(name), strings.TrimSpace(value)) {
				return
			}
		}
	}
}

// kubeadmFlags takes the command line that kubeadm's service would give a kubelet that is now stopped.
func (k *Installation) kubeadmFlags() error {
	if k.existing(nodeconfig.KubeletFile) == nil {
		return nil
	}
	s, err := k.readService()
	k.Flags = s.flags
	return cmp.Or(err, k.load(s.files, func([]byte) error { return nil }))
}

// kubeadm reports whether the kubelet's main file is the one that kubeadm writes.
func (k *Installation) kubeadm() bool {
	return k.mainFile() != "" && k.Owner(k.path(k.mainFile())) == Kubeadm
}

// Upgrade is what would be left of the settings if kubeadm wrote its file anew, from a cluster's that has none of them.
type Upgrade struct {
	Config nodeconfig.Config
	// Edited is a sign that someone else has changed the file, or "".
	Edited string
}

// Upgraded is nil for a kubelet that is not kubeadm's.
func (k *Installation) Upgraded() *Upgrade {
	after := &Installation{Config: nodeconfig.Defaults(), DropIns: k.DropIns, root: k.root, cwd: k.cwd}
	if !k.kubeadm() || after.readDropIns() != nil {
		return nil
	}
	after.Config.ReadFlags(k.Flags)
	u := &Upgrade{Config: after.Config}
	if data, _, _ := ReadFile(k.path(k.mainFile())); !nodeconfig.Sorted(data) {
		u.Edited = "its entries are out of kubeadm's order"
	} else if backup := k.mainFile() + ".bak"; k.existing(backup) != nil {
		u.Edited = backup + " lies beside it"
	}
	return u
}
