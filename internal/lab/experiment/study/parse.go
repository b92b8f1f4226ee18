package study

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/utils/cpuset"

	"headroom/internal/machine/topology"
	"headroom/internal/text/spelling"
	"headroom/internal/text/yamlfile"
)

const builtin = "nginx-and-x264"

// MaxFileSize is the largest study file.
const MaxFileSize = 1 << 20

// File is a study as a user gave it.
type File struct {
	Path string
	Text []byte
	// Overrides are KEY=VALUE, where KEY may have dots, as in factors.cpus=[1,2].
	Overrides []string
	// EncodeFlags are the flags of encode that a study may give, and CheckFlags judges their values.
	EncodeFlags []string
	CheckFlags  func(flags []string) error
}

// Parse reads a study. It also gives its text, with the overrides in it. An error starts with the file and the line.
func (f File) Parse() (*Study, []byte, error) {
	root, err := f.tree()
	var s *Study
	if err == nil {
		s, err = f.study(root)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", f.Path, err)
	} else if len(f.Overrides) == 0 {
		return s, f.Text, nil
	}
	text, err := yaml.Marshal(root)
	return s, text, err
}

func (f File) tree() (*yaml.Node, error) {
	if len(f.Text) > MaxFileSize {
		return nil, errors.New("it is over 1 MiB; give the YAML file of a study, such as those in examples/studies")
	}
	root, err := yamlfile.Only(f.Text)
	if err != nil {
		return nil, err
	} else if root == nil || root.Kind != yaml.MappingNode {
		return nil, errors.New("it is not a study; start from one in examples/studies")
	}
	for _, override := range f.Overrides {
		if err := set(root, override); err != nil {
			return nil, fmt.Errorf("--set %s: %w", override, err)
		}
	}
	return root, nil
}

// set carries out one override.
func set(n *yaml.Node, override string) error {
	path, value, _ := strings.Cut(override, "=")
	roots, _ := yamlfile.Documents([]byte(value))
	if len(roots) != 1 {
		return errors.New("give KEY=VALUE with a value in YAML, as in factors.cpus=[1,2]")
	}
	for key := range strings.SplitSeq(path, ".") {
		if n = child(n, key); n == nil {
			return fmt.Errorf("the file has no place for %s; a list's items count from 1", key)
		}
	}
	*n = *roots[0]
	forgetLines(n)
	return nil
}

func child(n *yaml.Node, key string) *yaml.Node {
	if number, err := strconv.Atoi(key); n.Kind == yaml.SequenceNode && err == nil && number >= 1 && number <= len(n.Content) {
		return n.Content[number-1]
	} else if n.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if spelling.Plain(pair[0].Value) == spelling.Plain(key) {
			pair[0].Line = 0
			return pair[1]
		}
	}
	n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{Kind: yaml.MappingNode})
	return n.Content[len(n.Content)-1]
}

func forgetLines(n *yaml.Node) {
	n.Line = 0
	for _, below := range n.Content {
		forgetLines(below)
	}
}

func (f File) study(root *yaml.Node) (*Study, error) {
	name := filepath.Base(f.Path)
	s := &Study{
		Title: strings.TrimSuffix(name, filepath.Ext(name)), Rounds: 5, Warmups: 1, Timeout: 6 * time.Hour,
		Load: Load{Duration: 10 * time.Second, Warmup: time.Second, Connections: 64}, Cluster: Cluster{Image: "headroom:dev"},
	}
	var (
		shared sweepSpec
		sweeps []*yaml.Node
	)
	top := shared.keys()
	maps.Copy(top, keys{
		"version": func(n *yaml.Node) error {
			if version, _ := between(1, Version)(n); version == 0 {
				return fmt.Errorf("this Headroom reads version %d, not %s; use a newer one", Version, n.Value)
			}
			return nil
		},
		"title": into(&s.Title, text), "rounds": into(&s.Rounds, between(1, 10_000)), "warmups": into(&s.Warmups, between(0, 100)),
		"timeout": into(&s.Timeout, atLeast(time.Second)),
		"encode":  into(&s.Encode, f.encode), "service": into(&s.Service, f.service),
		"builtin": func(n *yaml.Node) error {
			_, err := choose(n, "workload", []string{builtin})
			s.Builtin = true
			return err
		},
		"load": keys{
			"duration": into(&s.Load.Duration, atLeast(time.Second)), "warmup": into(&s.Load.Warmup, atLeast(0)),
			"connections": into(&s.Load.Connections, between(1, 100_000)), "cpus": into(&s.Load.CPUs, cpuList),
			"nodeSelector": into(&s.Load.NodeSelector, selector), "image": into(&s.Load.Image, text), "annotations": into(&s.Load.Annotations, stringMap),
		}.read,
		"cluster": keys{
			"image": into(&s.Cluster.Image, text), "nodes": into(&s.Cluster.Nodes, between(1, 10_000)), "tolerations": into(&s.Cluster.Tolerations, texts),
			"imagePullSecrets": into(&s.Cluster.ImagePullSecrets, texts),
		}.read,
		"sweeps": func(n *yaml.Node) error { sweeps = yamlfile.Items(n); return nil },
	})
	if err := top.read(root); err != nil {
		return nil, err
	} else if own := s.Encode != nil || s.Service != nil; own == s.Builtin {
		return nil, errors.New("it needs one workload: an encode, a service, both, or else builtin: " + builtin)
	} else if s.Builtin && (s.Load.Image != "" || s.Load.Annotations != nil) {
		return nil, errors.New("the built-in workload sends its load from a pod of its own; leave out load.image and load.annotations")
	} else if s.Builtin {
		s.Encode, s.Service = new(Encode), new(Service)
	}
	if err := s.addSweeps(shared, sweeps); err != nil {
		return nil, err
	} else if err := s.shareSources(root); err != nil {
		return nil, err
	}
	return s, s.findUnused(root)
}

func (s *Study) addSweeps(shared sweepSpec, sweeps []*yaml.Node) error {
	if len(sweeps) == 0 {
		shared.title = s.Title
		return s.add(shared)
	}
	for i, n := range sweeps {
		q := shared
		q.title, q.given = fmt.Sprint("Sweep ", i+1), maps.Clone(shared.given)
		own := q.keys()
		own["title"] = into(&q.title, text)
		if err := own.read(n); err != nil {
			return located(n, "sweeps", err)
		} else if err := s.add(q); err != nil {
			return located(n, q.title, err)
		}
	}
	return nil
}

func cpuList(n *yaml.Node) (cpuset.CPUSet, error) {
	list, _ := texts(n)
	cpus, err := topology.ParseCPUs(strings.Join(list, ","))
	if err != nil || cpus.IsEmpty() {
		return cpus, errors.New("give a list of CPU numbers, such as 0-7,16-23")
	}
	return cpus, nil
}
