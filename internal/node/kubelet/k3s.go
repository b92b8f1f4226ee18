package kubelet

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"headroom/internal/node/nodeconfig"
)

// k3sUnits are where k3s's installer writes its command line. k3s hides that of its process.
var k3sUnits = []string{"/etc/systemd/system/k3s.service", "/etc/systemd/system/k3s-agent.service"}

func (k *Installation) k3sFlags() error {
	k.K3s = true
	later, err := k.list(nodeconfig.K3sFile+".d", ".yaml", ".yml")
	if err != nil {
		return err
	}
	k.k3sFiles = append(k.existing(nodeconfig.K3sFile), later...)
	err = k.load(k.k3sFiles, func(data []byte) (err error) {
		k.Flags, err = nodeconfig.ReadK3s(k.Flags, data)
		return err
	})
	if err != nil {
		return err
	}
	return k.load(k.existing(k3sUnits...), func(data []byte) error {
		flags := unitFlags(string(data))
		k.Flags, k.unitFlags = append(k.Flags, flags...), append(k.unitFlags, flags...)
		return nil
	})
}

var execStart = regexp.MustCompile(`(?m)^ExecStart=(.*)$`)

func unitFlags(unit string) (flags []nodeconfig.Flag) {
	for _, line := range execStart.FindAllStringSubmatch(strings.ReplaceAll(unit, "\\\n", " "), -1) {
		words, _ := shellquote.Split(strings.ReplaceAll(line[1], "%%", "%"))
		for i, word := range words {
			if value, joined := strings.CutPrefix(word, "--kubelet-arg="); joined || i > 0 && words[i-1] == "--kubelet-arg" {
				flags = append(flags, nodeconfig.K3sFlag(value))
			}
		}
	}
	return flags
}

// k3sFlagsWith is the kubelet's flags once a text is in the target's place among k3s's files.
func (k *Installation) k3sFlagsWith(target nodeconfig.Target, text []byte) (flags []nodeconfig.Flag) {
	texts := map[string][]byte{}
	for _, name := range k.k3sFiles {
		texts[name], _, _ = ReadFile(k.path(name))
	}
	ours := nodeconfig.K3sFile
	if target.K3sDropIn() {
		ours += ".d/" + filepath.Base(target.Home())
	}
	texts[ours] = text
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		flags, _ = nodeconfig.ReadK3s(flags, texts[name])
	}
	return append(flags, k.unitFlags...)
}
