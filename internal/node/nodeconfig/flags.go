package nodeconfig

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Flag is one of the kubelet's flags, named without its dashes.
type Flag struct{ Name, Value string }

func (f Flag) String() string { return f.Name + "=" + f.Value }

// ParseFlags reads a command line: --name=value or --name value.
func ParseFlags(args []string) []Flag {
	var flags []Flag
	for i, arg := range args {
		if !strings.HasPrefix(arg, "-") {
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
			value = args[i+1]
		}
		flags = append(flags, Flag{strings.ReplaceAll(name, "_", "-"), value})
	}
	return flags
}

// setting ties a flag to its field, which is a text or a map.
type setting struct {
	flag  string
	text  *string
	pairs *map[string]string
}

func (c *Config) settings() []setting {
	return []setting{
		{flag: "cpu-manager-policy", text: &c.CPUManagerPolicy},
		{flag: optionsFlag, pairs: &c.CPUManagerPolicyOptions},
		{flag: "reserved-cpus", text: &c.ReservedSystemCPUs},
		{flag: "kube-reserved", pairs: &c.KubeReserved},
		{flag: "topology-manager-policy", text: &c.TopologyManagerPolicy},
		{flag: "topology-manager-policy-options", pairs: &c.TopologyManagerPolicyOptions},
		{flag: "memory-manager-policy", text: &c.MemoryManagerPolicy},
		{flag: "system-reserved", pairs: &c.SystemReserved},
		{flag: "eviction-hard", pairs: &c.EvictionHard},
		{flag: "kube-reserved-cgroup", text: &c.KubeReservedCgroup},
		{flag: "system-reserved-cgroup", text: &c.SystemReservedCgroup},
	}
}

// ReservedMemoryFlag is given once for each NUMA node, and a second for the same node does not replace the first.
const ReservedMemoryFlag = "reserved-memory"

// ReadFlags lays flags over c, as the kubelet does: one replaces a file's whole map or list, and a second
// of the same name adds to the first.
func (c *Config) ReadFlags(flags []Flag) {
	seen := map[string]bool{}
	for _, flag := range flags {
		for _, s := range c.settings() {
			switch {
			case s.flag != flag.Name:
			case s.text != nil:
				*s.text = flag.Value
			case seen[flag.Name]:
				*s.pairs = overlay(*s.pairs, parsePairs(flag.Value))
			default:
				*s.pairs = parsePairs(flag.Value)
			}
		}
		if flag.Name == ReservedMemoryFlag {
			if !seen[flag.Name] {
				c.ReservedMemory = nil
			}
			for part := range strings.SplitSeq(flag.Value, ";") {
				node, limits, _ := strings.Cut(part, ":")
				if id, err := strconv.Atoi(node); err == nil {
					c.ReservedMemory = append(c.ReservedMemory, NodeMemory{id, parsePairs(limits)})
				}
			}
		}
		seen[flag.Name] = true
	}
}

// parsePairs reads a=1,b=2, and the a<1,b<2 of eviction thresholds.
func parsePairs(text string) map[string]string {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		if at := strings.IndexAny(pair, "=<"); at > 0 {
			pairs[strings.TrimSpace(pair[:at])] = strings.TrimSpace(pair[at+1:])
		}
	}
	return pairs
}

func listPairs(pairs map[string]string) []string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		list = append(list, key+"="+pairs[key])
	}
	return list
}

// The kubelet does not split this flag at commas, so it is given once for each option.
// Some versions treat the topology manager's options so too.
const optionsFlag = "cpu-manager-policy-options"

// CheckFlags fails on a spelling that ReadFlags understands, but the kubelet does not.
func CheckFlags(flags []Flag) error {
	for _, flag := range flags {
		if flag.Name == optionsFlag && strings.Contains(flag.Value, ",") {
			return fmt.Errorf("--%s joins options with a comma, but the kubelet needs the flag once for each", flag)
		}
	}
	return nil
}

// Flags spells decided settings as flags. Those of one name follow each other.
func (c Config) Flags() []Flag {
	var flags []Flag
	for _, s := range c.settings() {
		switch {
		case s.text != nil && *s.text != "":
			flags = append(flags, Flag{s.flag, *s.text})
		case s.pairs != nil && strings.HasSuffix(s.flag, "-options"):
			for _, option := range listPairs(*s.pairs) {
				flags = append(flags, Flag{s.flag, option})
			}
		case s.pairs != nil && len(*s.pairs) > 0:
			flags = append(flags, Flag{s.flag, strings.Join(listPairs(*s.pairs), ",")})
		}
	}
	for _, m := range c.ReservedMemory {
		flags = append(flags, Flag{ReservedMemoryFlag, fmt.Sprintf("%d:%s", m.Node, strings.Join(listPairs(m.Limits), ","))})
	}
	return flags
}

func (c Config) commandLine() []byte {
	var words []string
	for _, flag := range c.Flags() {
		words = append(words, "--"+flag.String())
	}
	return []byte(shellquote.Join(words...) + "\n")
}
