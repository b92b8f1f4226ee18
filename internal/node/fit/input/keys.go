package input

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"headroom/internal/text/spelling"
	"headroom/internal/text/yamlfile"
)

var reservable = []string{"cpu", "memory", "ephemeral-storage", "pid"}

// mapKeys are those that count in the kubelet's maps, whose types allow any.
var mapKeys = map[string][]string{
	"kubeReserved": reservable, "systemReserved": reservable,
	"cpuManagerPolicyOptions": {"full-pcpus-only"}, "evictionHard": {"memory.available", "nodefs.available"},
}

// choices are the values that the kubelet starts with.
var choices = map[string][]string{
	"cpuManagerPolicy": {"none", "static"}, "topologyManagerScope": {"container", "pod"},
	"topologyManagerPolicy": {"none", "best-effort", "restricted", "single-numa-node"},
}

// check refuses what the types let through: an octal number, an amount without bounds, and a misspelt key of a map.
func check(t reflect.Type, name string, value *yaml.Node) error {
	if err := yamlfile.Octal(name, value); err != nil && t.Kind() != reflect.String {
		return err
	} else if known := choices[name]; known != nil && value.Value != "" && !slices.Contains(known, value.Value) {
		return yamlfile.Unknown(value, name, known...)
	}
	switch t {
	case reflect.TypeFor[resource.Quantity]():
		if _, err := parseQuantity(value.Value); err != nil {
			return yamlfile.Fault(value, "%s: %v", name, err)
		}
	case reflect.TypeFor[corev1.ResourceList]():
		for key, amount := range yamlfile.Entries(value) {
			q, _ := parseQuantity(amount.Value) // the amount is checked in its turn
			if err := cmp.Or(checkResource(key.Value), checkWhole(corev1.ResourceName(key.Value), q)); err != nil {
				return yamlfile.Fault(key, "%v", err)
			}
		}
	}
	if known := mapKeys[name]; known != nil {
		return checkKeys(value, known...)
	}
	return nil
}

// unknown refuses a key that is a slip away from a known one. Any other is only noted, since a newer Kubernetes may know it.
func (m *Manifests) unknown(t reflect.Type, key *yaml.Node, known []string) error {
	if err := yamlfile.OnlySlips(t, key, known); err != nil {
		return err
	} else if partial := t == reflect.TypeFor[kubeletFile](); !partial && !strings.HasSuffix(t.Name(), "Status") {
		m.passOver("%s: line %d: the key %q is not known there, and is passed over.", m.file, key.Line, key.Value)
	}
	return nil
}

// checkKeys fails where a mapping has a key that is nearly one of those given.
func checkKeys(node *yaml.Node, known ...string) error {
	for key := range yamlfile.Entries(node) {
		if near := spelling.Slip(key.Value, known); near != "" && near != key.Value {
			return yamlfile.Unknown(key, "key", known...)
		}
	}
	return nil
}
