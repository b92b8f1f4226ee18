// Package input reads what users give to fit: manifests, and tables of node types and pod shapes.
// It is given the bytes, and each error names the line.
package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"headroom/internal/machine/topology"
	"headroom/internal/node/fit"
	"headroom/internal/text/diag"
	"headroom/internal/text/spelling"
	"headroom/internal/text/yamlfile"
)

// Manifests gathers the objects of some files.
type Manifests struct {
	fit.Cluster
	// Notes tell of the keys and the objects that were passed over.
	Notes []diag.Notice

	file string
	// places says where each object stands, by its kind, namespace and name.
	places map[[3]string]string
}

// Read adds the objects in a file of YAML or JSON. Kinds that have no bearing on a count are passed over.
func (m *Manifests) Read(file string, data []byte) error {
	m.file = file
	roots, err := yamlfile.Documents(decoded(data))
	if err != nil && bytes.Contains(data, []byte("{{")) {
		return fmt.Errorf("%s: %w; if it is a chart's template, give fit the output of 'helm template'", file, err)
	}
	if err == nil && len(slices.DeleteFunc(slices.Clone(roots), yamlfile.Empty)) == 0 {
		m.passOver("%s holds no objects.", file)
	}
	for i := 0; i < len(roots) && err == nil; i++ {
		err = m.object(roots[i], "")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

type reader func(*Manifests, *yaml.Node) error

func kind[T any](add func(*Manifests, T) error) reader {
	return func(m *Manifests, node *yaml.Node) error {
		var object T
		if err := (yamlfile.Decoder{Check: check, Unknown: m.unknown}).Decode(node, &object); err != nil {
			return err
		}
		if err := add(m, object); err != nil {
			return yamlfile.Fault(node, "%v", err)
		}
		return nil
	}
}

func listed[T any](list func(*Manifests) *[]T) reader {
	return kind(func(m *Manifests, object T) error {
		*list(m) = append(*list(m), object)
		return nil
	})
}

var readers = map[string]reader{
	"Node": kind((*Manifests).addNode), "Pod": kind((*Manifests).addPod), "KubeletConfiguration": kind((*Manifests).addKubelet),
	"Deployment": kind(func(m *Manifests, o appsv1.Deployment) error {
		return m.addWorkload(fit.NewWorkload("Deployment", o.ObjectMeta, o.Spec.Template, o.Spec.Selector), &o)
	}),
	"StatefulSet": kind(func(m *Manifests, o appsv1.StatefulSet) error {
		return m.addWorkload(fit.NewWorkload("StatefulSet", o.ObjectMeta, o.Spec.Template, o.Spec.Selector), &o)
	}),
	"ReplicaSet": kind(func(m *Manifests, o appsv1.ReplicaSet) error {
		return m.addWorkload(fit.NewWorkload("ReplicaSet", o.ObjectMeta, o.Spec.Template, o.Spec.Selector), &o)
	}),
	"Job": kind(func(m *Manifests, o batchv1.Job) error {
		return m.addWorkload(fit.NewWorkload("Job", o.ObjectMeta, o.Spec.Template, o.Spec.Selector), &o)
	}),
	"CronJob": kind(func(m *Manifests, o batchv1.CronJob) error {
		return m.addWorkload(fit.NewWorkload("CronJob", o.ObjectMeta, o.Spec.JobTemplate.Spec.Template, nil), &o)
	}),
	"DaemonSet":    listed(func(m *Manifests) *[]appsv1.DaemonSet { return &m.DaemonSets }),
	"RuntimeClass": listed(func(m *Manifests) *[]nodev1.RuntimeClass { return &m.RuntimeClasses }),
	"LimitRange":   listed(func(m *Manifests) *[]corev1.LimitRange { return &m.LimitRanges }),
	"Namespace":    listed(func(m *Manifests) *[]corev1.Namespace { return &m.Namespaces }),
}

var builtInGroups = []string{"apps", "batch", "node.k8s.io", "kubelet.config.k8s.io"}

// object reads one object or a list. The items of a list such as NodeList need not give their kind.
func (m *Manifests) object(node *yaml.Node, implied string) error {
	if node = yamlfile.Resolved(node); yamlfile.Empty(node) {
		return nil
	}
	items := node
	if node.Kind != yaml.SequenceNode {
		kind := cmp.Or(yamlfile.Entry(node, "kind").Value, implied)
		if group, _, _ := strings.Cut(yamlfile.Entry(node, "apiVersion").Value, "/"); strings.Contains(group, ".") && !slices.Contains(builtInGroups, group) {
			return nil // another project's Job or Node
		} else if read := readers[kind]; read != nil {
			m.place(kind, node)
			return read(m, node)
		} else if !strings.HasSuffix(kind, "List") {
			return unknownKind(node, kind)
		} else if err := checkKeys(node, "items"); err != nil {
			return err
		}
		items, implied = yamlfile.Entry(node, "items"), strings.TrimSuffix(kind, "List")
	}
	for _, item := range items.Content {
		if err := m.object(item, implied); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manifests) passOver(format string, args ...any) {
	m.Notes = append(m.Notes, diag.New(diag.InputIgnored, format, args...))
}

// place notes an object that takes the place of an earlier one, as it would with kubectl apply.
func (m *Manifests) place(kind string, node *yaml.Node) {
	meta := yamlfile.Entry(node, "metadata")
	name, here := yamlfile.Entry(meta, "name").Value, fmt.Sprintf("%s: line %d", m.file, node.Line)
	key := [3]string{kind, yamlfile.Entry(meta, "namespace").Value, name}
	if earlier := m.places[key]; earlier != "" && name != "" {
		m.passOver("%s: the %s %q is given again, and replaces that of %s.", here, kind, name, earlier)
	} else if m.places == nil {
		m.places = map[[3]string]string{}
	}
	m.places[key] = here
}

var kindName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

func unknownKind(node *yaml.Node, kind string) error {
	known := slices.Sorted(maps.Keys(readers))
	for _, item := range append(slices.Clip(known), "") {
		known = append(known, item+"List")
	}
	if near := spelling.Slip(kind, known); near != "" {
		return yamlfile.Fault(yamlfile.Entry(node, "kind"), "there is no kind %q; did you mean %q?", kind, near)
	} else if kindName.MatchString(kind) {
		return nil
	} else if kind != "" {
		return yamlfile.Fault(yamlfile.Entry(node, "kind"), "there is no kind %+q; a kind has only plain letters and digits", kind)
	}
	if err := checkKeys(node, "kind"); err != nil {
		return err
	}
	return yamlfile.Fault(node, "this is not a Kubernetes object, as it has no kind; give manifests, or the output of 'kubectl get -o yaml'")
}

func (m *Manifests) addNode(node corev1.Node) error {
	if node.Name == "" || len(node.Status.Capacity)+len(node.Status.Allocatable) == 0 {
		return errors.New("a Node needs metadata.name, and status.allocatable or status.capacity; see examples/fit/nodes.yaml")
	}
	if _, set := node.Labels[corev1.LabelHostname]; !set { // the kubelet would set it
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, node.Name)
	}
	m.Nodes = append(m.Nodes, fit.Node{Node: node})
	return nil
}

func (m *Manifests) addPod(pod corev1.Pod) error {
	if pod.Spec.NodeName == "" {
		return m.addWorkload(fit.CopyOf(pod), &pod)
	}
	pod.Name = cmp.Or(pod.Name, fmt.Sprint(pod.GenerateName, len(m.Pods)))
	m.Pods = append(m.Pods, fit.Defaulted(pod))
	return nil
}

// addWorkload leaves out what another workload made, such as a Deployment's ReplicaSets.
func (m *Manifests) addWorkload(w fit.Workload, object metav1.Object) error {
	if len(w.Pod.Spec.Containers) == 0 {
		return fmt.Errorf("%s has no containers", w)
	}
	if owner := metav1.GetControllerOf(object); owner == nil || owner.Kind != "DaemonSet" && fit.Kinds[strings.ToLower(owner.Kind)] == "" {
		m.Workloads = append(m.Workloads, w)
	}
	return nil
}

type kubeletFile struct {
	metav1.TypeMeta `json:",inline"`
	fit.Kubelet     `json:",inline"`
}

func (m *Manifests) addKubelet(file kubeletFile) error {
	if _, err := topology.ParseCPUs(file.ReservedSystemCPUs); err != nil {
		return fmt.Errorf("reservedSystemCPUs %q is not a list of CPUs, such as 0,64", file.ReservedSystemCPUs)
	} else if m.Kubelet != nil {
		return errors.New("this is a second KubeletConfiguration; give one, which then holds for every node")
	} else if file.MaxPods < 0 || file.PodsPerCore < 0 {
		return errors.New("maxPods and podsPerCore may not be negative")
	}
	if text, set := file.CPUManagerPolicyOptions["full-pcpus-only"]; set {
		if _, err := strconv.ParseBool(text); err != nil {
			return fmt.Errorf(`full-pcpus-only is %q; the kubelet takes "true" or "false"`, text)
		}
	}
	for _, signal := range mapKeys["evictionHard"] {
		if text, set := file.EvictionHard[signal]; set && !isThreshold(text) {
			return fmt.Errorf("evictionHard: %s is %q; give an amount such as 500Mi, or a share such as 10%%", signal, text)
		}
	}
	m.Kubelet = &file.Kubelet
	return nil
}

func isThreshold(text string) bool {
	number, share := strings.CutSuffix(text, "%")
	if percent, err := strconv.ParseFloat(number, 32); share {
		return err == nil && 0 <= percent && percent <= 100
	}
	_, err := parseQuantity(text)
	return err == nil
}

// In gives a namespace to the objects that name none, as kubectl does.
func (m *Manifests) In(namespace string) fit.Cluster {
	place := func(object metav1.Object) { object.SetNamespace(cmp.Or(object.GetNamespace(), namespace)) }
	for i := range m.Pods {
		place(&m.Pods[i])
	}
	for i := range m.Workloads {
		place(&m.Workloads[i].Pod)
	}
	for i := range m.DaemonSets {
		place(&m.DaemonSets[i])
	}
	for i := range m.LimitRanges {
		place(&m.LimitRanges[i])
	}
	return m.Cluster
}
