package nodeconfig

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"headroom/internal/text/yamledit"
)

// A k3s file's list of kubelet flags replaces those of the files before it, unless its key ends in a plus.
const replaceKey, appendKey = "kubelet-arg", "kubelet-arg+"

// k3sFile is what matters here of k3s's config.yaml. A list that is absent is nil.
type k3sFile struct {
	Kind    string   `yaml:"kind"`
	Replace *k3sList `yaml:"kubelet-arg"`
	Append  *k3sList `yaml:"kubelet-arg+"`
}

// k3sList may be written as a single string.
type k3sList []string

func (l *k3sList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = k3sList{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

func (l *k3sList) flags() []Flag {
	var flags []Flag
	if l != nil {
		for _, item := range *l {
			flags = append(flags, K3sFlag(item))
		}
	}
	return flags
}

// K3sFlag reads one kubelet-arg of k3s, whose dashes are optional.
func K3sFlag(item string) Flag { return ParseFlags([]string{"--" + strings.TrimSpace(item)})[0] }

func parseK3s(data []byte) (file *yamledit.File, lists k3sFile, err error) {
	if file, err = yamledit.Parse(data, ""); err == nil {
		err = file.Decode(&lists)
	}
	if err == nil && lists.Kind != "" {
		err = errors.New("it is a " + lists.Kind + ", not k3s's config.yaml (a KubeletConfiguration needs --format kubelet)")
	}
	return file, lists, err
}

// ReadK3s gives the kubelet's flags after one more of k3s's files.
func ReadK3s(flags []Flag, data []byte) ([]Flag, error) {
	_, lists, err := parseK3s(data)
	if lists.Replace != nil {
		flags = lists.Replace.flags()
	}
	return slices.Concat(flags, lists.Append.flags()), err
}

// mergeK3s puts c into a k3s file, which may be empty. In a drop-in, a new list adds to the earlier ones.
func (c Config) mergeK3s(data []byte, dropIn bool) ([]byte, error) {
	file, lists, err := parseK3s(data)
	if err != nil {
		return nil, err
	}
	key := replaceKey
	if lists.Append != nil || dropIn && lists.Replace == nil {
		key = appendKey
	}
	return file.Edit(yamledit.Change{Key: key, Apply: func(list *yaml.Node) {
		if list.Kind != yaml.SequenceNode {
			only := *list
			*list = yaml.Node{Kind: yaml.SequenceNode}
			if only.ShortTag() == "!!str" && only.Value != "" {
				list.Content = []*yaml.Node{&only}
			} else {
				list.HeadComment = only.LineComment
			}
		} else if len(list.Content) == 0 {
			list.Style = 0
		}
		setFlags(list, c.Flags())
	}})
}

// setFlags puts each flag in the place of one of its name, or else at the end, and drops the others of those names.
func setFlags(list *yaml.Node, flags []Flag) {
	ours, names := map[*yaml.Node]bool{}, map[string]bool{}
	for _, flag := range flags {
		at := slices.IndexFunc(list.Content, func(item *yaml.Node) bool { return !ours[item] && K3sFlag(item.Value).Name == flag.Name })
		if at < 0 {
			at, list.Content = len(list.Content), append(list.Content, &yaml.Node{})
		}
		item := list.Content[at]
		if ours[item], names[flag.Name] = true, true; K3sFlag(item.Value) != flag {
			to := yamledit.Node(flag.String())
			to.Style = yaml.DoubleQuotedStyle
			yamledit.Set(item, to)
		}
	}
	yamledit.Drop(list, func(item *yaml.Node) bool { return !ours[item] && names[K3sFlag(item.Value).Name] })
}
