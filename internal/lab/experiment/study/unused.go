package study

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"headroom/internal/text/diag"
	"headroom/internal/text/spelling"
	"headroom/internal/text/yamlfile"
)

// valueAt gives the value at a path of keys with dots between them, or nil.
func valueAt(n *yaml.Node, path string) *yaml.Node {
	name, rest, deeper := strings.Cut(path, ".")
	for key, value := range yamlfile.Entries(n) {
		if spelling.Plain(key.Value) != spelling.Plain(name) {
			continue
		} else if deeper {
			return valueAt(value, rest)
		}
		return value
	}
	return nil
}

// conditionalKey is a key that has no effect unless something else holds.
type conditionalKey struct {
	path string
	used bool
	why  string
}

// findUnused tells of the values that no setting uses. A file may well hold such, for a run with other overrides, so
// they get a note. An override that nothing uses is an error.
func (s *Study) findUnused(root *yaml.Node) error {
	for _, key := range slices.Concat(s.conditionalKeys(), replaced(root)) {
		switch n := valueAt(root, key.path); {
		case n == nil || key.used:
		case n.Line == 0 && n.Kind != yaml.MappingNode:
			return fmt.Errorf("--set %s would change nothing, since %s", key.path, key.why)
		default:
			s.Unused = append(s.Unused, diag.New(diag.SettingAdjusted, "%s is not used, since %s.", key.path, key.why))
		}
	}
	for _, sweep := range s.Sweeps {
		for _, factor := range sweep.Factors {
			why := ""
			switch has := func(is func(Setting) bool) bool { return slices.ContainsFunc(sweep.settings, is) }; factor.Name {
			case "nodeSelector", "workersPerPod":
				why = unless(has(inCluster), noCluster)
			case "rate":
				why = unless(has(openLoop), noOpenLoop)
			}
			if note := fmt.Sprintf("The factor %s changes nothing in %q, since %s.", factor.Name, sweep.Title, why); why != "" {
				s.Unused = append(s.Unused, diag.Notice{Code: diag.SettingAdjusted, Message: note})
			}
		}
	}
	return nil
}

const noCluster, noOpenLoop = "no setting has where: cluster", "each setting has wrk"

func inCluster(s Setting) bool { return s.Where == OnCluster }
func openLoop(s Setting) bool  { return s.WrkThreads == 0 }

func (s *Study) conditionalKeys() []conditionalKey {
	const noService, hasSources = "there is no service", "there are sources"
	cluster, served, generated := s.any(inCluster), s.Service != nil, s.sources() == 0
	keys := []conditionalKey{
		{"encode.generate.height", generated, hasSources}, {"encode.generate.length", generated, hasSources},
		{"cluster", cluster, noCluster}, {"load", served, noService},
	}
	if !served {
		return keys
	}
	return append(keys,
		conditionalKey{"service.image", cluster && s.Service.Command != nil, "no setting runs the service's command in a cluster"},
		conditionalKey{"load.nodeSelector", cluster, noCluster}, conditionalKey{"load.image", cluster, noCluster}, conditionalKey{"load.annotations", cluster, noCluster},
		conditionalKey{"load.connections", s.any(openLoop), noOpenLoop},
		conditionalKey{"load.cpus", s.Builtin || s.any(func(s Setting) bool { return !inCluster(s) }), "the load comes from a pod"})
}

// replaced lists the keys that the sweeps share, each of which is idle if all sweeps have their own.
func replaced(root *yaml.Node) (keys []conditionalKey) {
	sweeps := valueAt(root, "sweeps")
	if sweeps == nil || len(yamlfile.Items(sweeps)) == 0 {
		return nil
	}
	paths := []string{"measure", "search.reach"}
	for _, f := range factors {
		paths = append(paths, "factors."+f.name)
	}
	for _, path := range paths {
		used := slices.ContainsFunc(yamlfile.Items(sweeps), func(sweep *yaml.Node) bool { return valueAt(sweep, path) == nil })
		keys = append(keys, conditionalKey{path, used, "each sweep has its own, as in sweeps.1." + path})
	}
	return keys
}
