// Package nodeconfig decides a node's kubelet settings, and reads and writes them in each of their
// spellings: a KubeletConfiguration, flags, and k3s's list of those flags. It touches no file.
package nodeconfig

import (
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"headroom/internal/text/yamledit"
)

const (
	apiVersion = "kubelet.config.k8s.io/v1beta1"
	kind       = "KubeletConfiguration"
	// memorySignal is the eviction threshold that counts as reserved memory.
	memorySignal = "memory.available"
)

// Config is the part of a KubeletConfiguration that bears on pinning. What is empty is not set.
type Config struct {
	CPUManagerPolicy             string            `yaml:"cpuManagerPolicy,omitempty" json:"cpuManagerPolicy,omitempty"`
	CPUManagerPolicyOptions      map[string]string `yaml:"cpuManagerPolicyOptions,omitempty" json:"cpuManagerPolicyOptions,omitempty"`
	ReservedSystemCPUs           string            `yaml:"reservedSystemCPUs,omitempty" json:"reservedSystemCPUs,omitempty"`
	KubeReserved                 map[string]string `yaml:"kubeReserved,omitempty" json:"kubeReserved,omitempty"`
	TopologyManagerPolicy        string            `yaml:"topologyManagerPolicy,omitempty" json:"topologyManagerPolicy,omitempty"`
	TopologyManagerPolicyOptions map[string]string `yaml:"topologyManagerPolicyOptions,omitempty" json:"topologyManagerPolicyOptions,omitempty"`
	MemoryManagerPolicy          string            `yaml:"memoryManagerPolicy,omitempty" json:"memoryManagerPolicy,omitempty"`
	ReservedMemory               []NodeMemory      `yaml:"reservedMemory,omitempty" json:"reservedMemory,omitempty"`
	SystemReserved               map[string]string `yaml:"systemReserved,omitempty" json:"systemReserved,omitempty"`
	EvictionHard                 map[string]string `yaml:"evictionHard,omitempty" json:"evictionHard,omitempty"`

	// These are only ever read.
	KubeReservedCgroup   string `yaml:"kubeReservedCgroup,omitempty" json:"-"`
	SystemReservedCgroup string `yaml:"systemReservedCgroup,omitempty" json:"-"`
}

// NodeMemory is what is reserved on one NUMA node.
type NodeMemory struct {
	Node   int               `yaml:"numaNode" json:"numaNode"`
	Limits map[string]string `yaml:"limits" json:"limits"`
}

// Defaults is what a kubelet has when its main file says nothing. k3s gives it no such file.
func Defaults() Config { return Config{EvictionHard: map[string]string{memorySignal: "100Mi"}} }

// ReadMain reads the file that a kubelet is given with --config.
func ReadMain(data []byte) (Config, error) {
	var c Config
	if err := c.ReadDropIn(data); err != nil {
		return c, err
	}
	var asks struct {
		Defaults bool `yaml:"mergeDefaultEvictionSettings"`
	}
	file, _ := yamledit.Parse(data, kind)
	err := file.Decode(&asks)
	if c.EvictionHard == nil || asks.Defaults {
		c.EvictionHard = overlay(Defaults().EvictionHard, c.EvictionHard)
	}
	return c, err
}

// ReadDropIn lays a file over c, as the kubelet does: maps key by key, and all else whole.
func (c *Config) ReadDropIn(data []byte) error {
	file, err := parseKubelet(data)
	if err != nil {
		return err
	}
	return file.Decode(c)
}

// Sorted reports whether a file's entries are in the order of their names, as a program such as kubeadm writes them.
func Sorted(data []byte) bool {
	var top yaml.Node
	if file, err := parseKubelet(data); err != nil || file.Decode(&top) != nil {
		return false
	}
	var names []string
	for i := 0; i < len(top.Content); i += 2 {
		names = append(names, top.Content[i].Value)
	}
	return slices.IsSorted(names)
}

func parseKubelet(data []byte) (*yamledit.File, error) {
	file, err := yamledit.Parse(data, kind)
	if err != nil {
		return nil, err
	}
	var top map[string]any
	if err := file.Decode(&top); err != nil {
		return nil, err
	}
	if named, _ := top["kind"].(string); named == "" && len(top) > 0 {
		return nil, fmt.Errorf("it lacks the line \"kind: %s\", so is no kubelet file (k3s's own needs --format k3s)", kind)
	} else if named != "" && named != kind {
		return nil, fmt.Errorf("it is a %s, not a %s", named, kind)
	}
	return file, nil
}

// mergeKubelet puts c into a KubeletConfiguration, which may be empty.
func (c Config) mergeKubelet(data []byte) ([]byte, error) {
	file, err := parseKubelet(data)
	if err != nil {
		return nil, err
	}
	var changes []yamledit.Change
	set := func(key string, to *yaml.Node) {
		changes = append(changes, yamledit.Change{Key: key, Apply: func(value *yaml.Node) { yamledit.Set(value, to) }})
	}
	set("apiVersion", yamledit.Node(apiVersion))
	set("kind", yamledit.Node(kind))
	settings := yamledit.Node(c)
	// Some YAML readers take a bare 63,127 for a number.
	yamledit.Entry(settings, "reservedSystemCPUs").Style = yaml.DoubleQuotedStyle
	for i := 0; i < len(settings.Content); i += 2 {
		set(settings.Content[i].Value, settings.Content[i+1])
	}
	return file.Edit(changes...)
}

func overlay(under, over map[string]string) map[string]string {
	both := map[string]string{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}
