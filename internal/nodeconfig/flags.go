package nodeconfig

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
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
		{flag: "cpu-manager-policy-options", pairs: &c.CPUManagerPolicyOptions},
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

const reservedMemoryFlag = "reserved-memory"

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
		if flag.Name == reservedMemoryFlag {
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

func joinPairs(pairs map[string]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		parts = append(parts, key+"="+pairs[key])
	}
	return strings.Join(parts, ",")
}

// Flags spells decided settings as flags, each name once.
func (c Config) Flags() []Flag {
	var flags []Flag
	for _, s := range c.settings() {
		if s.text != nil && *s.text != "" {
			flags = append(flags, Flag{s.flag, *s.text})
		} else if s.pairs != nil && len(*s.pairs) > 0 {
			flags = append(flags, Flag{s.flag, joinPairs(*s.pairs)})
		}
	}
	var nodes []string
	for _, m := range c.ReservedMemory {
		nodes = append(nodes, fmt.Sprintf("%d:%s", m.Node, joinPairs(m.Limits)))
	}
	if nodes != nil {
		flags = append(flags, Flag{reservedMemoryFlag, strings.Join(nodes, ";")})
	}
	return flags
}

// commandLine needs no quoting: in place of a semicolon, a flag is given again.
func (c Config) commandLine() []byte {
	var words []string
	for _, flag := range c.Flags() {
		for value := range strings.SplitSeq(flag.Value, ";") {
			words = append(words, "--"+Flag{flag.Name, value}.String())
		}
	}
	return []byte(strings.Join(words, " ") + "\n")
}
