// Package kubelet finds a node's kubelet and reads its settings and its state. It writes a file of settings
// when asked to, and never touches the kubelet itself.
package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"headroom/internal/machine/process"
	"headroom/internal/node/nodeconfig"
)

// Installation is a kubelet, running or not, and what it would read if it started now.
type Installation struct {
	Config nodeconfig.Config
	// Flags are those of its command line, which win over every file.
	Flags []nodeconfig.Flag
	// Sources are the files that Config comes from, in order, as the kubelet names them.
	Sources []string
	K3s     bool
	// Dir is its own directory, and DropIns its --config-dir or "".
	Dir, DropIns string

	// root and cwd turn its paths into ours: it may have a mount namespace of its own.
	root, cwd string
	// read has the file of each source.
	read []fs.FileInfo
	// ranks gives each drop-in's path below the directory that the kubelet reads it from. A later one wins.
	ranks map[string]string
	// k3sFiles hold k3s's lists of flags, and unitFlags are those that its service adds.
	k3sFiles  []string
	unitFlags []nodeconfig.Flag
	// known says that its command line was seen or given.
	known bool
	// lacksDropIns says that DropIns is one that it has yet to be given.
	lacksDropIns bool
}

// Found reports whether anything of a kubelet was seen.
func (k *Installation) Found() bool { return k.known || len(k.Sources) > 0 }

// source is the kubelet's name for a file of ours, or "" if it does not read that file.
func (k *Installation) source(file string) string {
	info, err := os.Stat(file)
	if at := slices.IndexFunc(k.read, func(source fs.FileInfo) bool { return err == nil && os.SameFile(source, info) }); at >= 0 {
		return k.Sources[at]
	}
	return ""
}

// Find goes by the command line of a running kubelet, or else by where k3s and kubeadm keep their files.
// args, if given, stand for that command line. root is "/", or a directory that holds a copy of a node's files.
func Find(root string, args []string) (*Installation, error) {
	k := &Installation{root: root, cwd: root}
	if args != nil {
		k.cwd = "."
	} else if p := running(root); p != nil {
		// Only root may look through another user's links.
		if _, err := os.Stat(p.Root() + "/."); err == nil {
			k.root, k.cwd = p.Root(), p.Cwd()
		}
		args = p.Args
	}
	var err error
	switch {
	case args != nil:
		k.Flags, k.known = nodeconfig.ParseFlags(args), true
	case k.existing(append([]string{nodeconfig.K3sFile, nodeconfig.K3sFile + ".d", nodeconfig.K3sDropIns}, k3sUnits...)...) != nil:
		err = k.k3sFlags()
	default:
		err = k.kubeadmFlags()
	}
	k.Dir, k.DropIns = cmp.Or(k.flag("root-dir"), nodeconfig.KubeletDir), k.flag("config-dir")
	if err != nil {
		return k, err
	}
	return k, k.readConfig()
}

func running(root string) *process.Process {
	for _, p := range process.All(root) {
		if p.Name == "kubelet" {
			return &p
		}
	}
	return nil
}

// mainFile is its --config, or "". k3s makes a drop-in of that.
func (k *Installation) mainFile() string {
	if k.K3s {
		return ""
	}
	return k.flag("config")
}

func (k *Installation) readConfig() error {
	var main []string
	if file := k.mainFile(); file != "" {
		main = []string{file}
	}
	err := k.load(main, func(data []byte) (err error) {
		k.Config, err = nodeconfig.ReadMain(data)
		return err
	})
	if err == nil {
		err = k.readDropIns()
	}
	k.Config.ReadFlags(k.Flags)
	return err
}

func (k *Installation) readDropIns() error {
	byRank := map[string]string{}
	add := func(dir, as string) error {
		files, err := k.list(dir, ".conf")
		for _, file := range files {
			byRank[as+strings.TrimPrefix(file, strings.TrimSuffix(dir, "/")+"/")] = file
		}
		return err
	}
	var err error
	if k.K3s {
		// As it starts, k3s copies the user's own files in among its drop-ins, over the copies that are there now.
		own := func(name string) bool { return name != "" && !strings.HasPrefix(name, nodeconfig.K3sDropIns) }
		if err = add(nodeconfig.K3sDropIns, ""); err == nil && own(k.DropIns) {
			err = add(k.DropIns, "20-cli-config-dir/")
		}
		if file := k.flag("config"); own(file) {
			byRank["10-cli-config.conf"] = file
		}
	} else if k.DropIns != "" {
		err = add(k.DropIns, "")
	}
	if err != nil {
		return err
	}
	var files []string
	k.ranks = map[string]string{}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		files, k.ranks[byRank[rank]] = append(files, byRank[rank]), rank
	}
	return k.load(files, k.Config.ReadDropIn)
}

// State is the text of a file in Dir, or nil if there is none.
func (k *Installation) State(file string) ([]byte, error) {
	name := k.Dir + "/" + file
	data, _, err := ReadFile(k.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, named(name, err)
}

func (k *Installation) load(files []string, read func(data []byte) error) error {
	for _, name := range files {
		data, info, err := ReadFile(k.path(name))
		if err == nil {
			k.Sources, k.read = append(k.Sources, name), append(k.read, info)
			err = read(data)
		}
		if err != nil {
			return named(name, err)
		}
	}
	return nil
}

// ReadFile reads a file of settings. Its errors leave the name to the caller.
func ReadFile(name string) ([]byte, fs.FileInfo, error) {
	const most = 1 << 20
	info, err := os.Stat(name)
	if err != nil {
		return nil, nil, errors.Unwrap(err)
	}
	if !info.Mode().IsRegular() || info.Size() > most {
		return nil, nil, errors.New("it is not a file of settings, which would be a plain file under 1 MiB")
	}
	data, err := os.ReadFile(name)
	return data, info, errors.Unwrap(err)
}

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// list gives the files with one of some endings in and below a directory, which need not exist.
func (k *Installation) list(dir string, endings ...string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(k.path(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && slices.Contains(endings, filepath.Ext(name)) {
			files = append(files, strings.TrimSuffix(dir, "/")+"/"+name)
		}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return files, nil
	}
	return files, named(dir, errors.Unwrap(err))
}

func (k *Installation) flag(name string) string { return lastFlag(k.Flags, name) }

func lastFlag(flags []nodeconfig.Flag, name string) string {
	for _, flag := range slices.Backward(flags) {
		if flag.Name == name {
			return flag.Value
		}
	}
	return ""
}

func (k *Installation) path(name string) string {
	if strings.HasPrefix(name, "/") {
		return filepath.Join(k.root, name)
	}
	return k.cwd + "/" + name
}

// existing picks out the files that are there. It keeps those that may not be looked at, so that reading them gives the reason.
func (k *Installation) existing(names ...string) (there []string) {
	for _, name := range names {
		if _, err := os.Stat(k.path(name)); !errors.Is(err, fs.ErrNotExist) {
			there = append(there, name)
		}
	}
	return there
}
