package nodeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"headroom/internal/machine/placement"
	"headroom/internal/machine/topology"
	"headroom/internal/text/diag"
)

// Version is the minor number of a Kubernetes 1.x.
type Version int

// The first versions that have a thing without a feature gate.
const (
	oldest            Version = 23 // full-pcpus-only
	withDropIns       Version = 30
	withManyNodes     Version = 31 // max-allowable-numa-nodes
	withMemoryManager Version = 32 // stable; it is older, as a beta that could fail on a restart
	withK3sDropIns    Version = 32
	withL3Alignment   Version = 34
	// DefaultVersion is the one that Headroom is tested against.
	DefaultVersion Version = 34
)

func (v Version) String() string { return fmt.Sprintf("1.%d", int(v)) }

var versionText = regexp.MustCompile(`^(?:Kubernetes )?v?1\.(\d{1,3})(?:[.+-].*)?$`)

// ParseVersion reads 1.34, and what a kubelet or k3s calls itself, such as v1.34.1+k3s1.
func ParseVersion(text string) (Version, error) {
	match := versionText.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("give a version such as %s", DefaultVersion)
	}
	minor, _ := strconv.Atoi(match[1])
	if Version(minor) < oldest {
		return 0, fmt.Errorf("a kubelet older than %s cannot keep pods to whole cores; upgrade it", oldest)
	}
	return Version(minor), nil
}

const singleNode = "single-numa-node"

// TopologyPolicies are the topology manager's. The first is the usual choice.
var TopologyPolicies = []string{"restricted", singleNode, "best-effort", "none"}

// Options is the user's say in the settings.
type Options struct {
	Version Version
	// TopologyPolicy is "" to have that chosen.
	TopologyPolicy string
	// MemoryManager is nil to have that chosen.
	MemoryManager *bool
	// OverMainFile says that the settings are laid over a main file, which a tool may write anew.
	OverMainFile bool
}

// Decision is the settings for a node, and what its owner should know of them.
type Decision struct {
	Config Config
	Notes  []diag.Notice
}

func (d *Decision) note(code diag.Code, format string, args ...any) {
	d.Notes = append(d.Notes, diag.New(code, format, args...))
}

// The options of the static CPU manager that Headroom sets, or that the kubelet refuses beside those.
const (
	wholeCores  = "full-pcpus-only"
	alignL3     = "prefer-align-cpus-by-uncorecache"
	acrossNodes = "distribute-cpus-across-numa"
	acrossCores = "distribute-cpus-across-cores"
	bySocket    = "align-by-socket"
	// StrictReservation keeps even shared pods off the reserved CPUs.
	StrictReservation = "strict-cpu-reservation"
)

// Has reports whether an option of the CPU manager is on.
func (c Config) Has(option string) bool {
	on, _ := strconv.ParseBool(c.CPUManagerPolicyOptions[option])
	return on
}

// Decide gives the settings that pin Guaranteed pods to whole cores of one NUMA node. Its maps keep the
// present settings' other keys, because a flag replaces a map whole.
func Decide(inv topology.Inventory, reserved placement.Reservation, present Config, opts Options) (Decision, error) {
	if opts.TopologyPolicy == "" && present.TopologyManagerPolicy == singleNode {
		// It promises all that the usual choice does, and other pods may count on the rest.
		opts.TopologyPolicy = singleNode
	}
	switch {
	case reserved.CPUs.IsEmpty():
		return Decision{}, errors.New("the static CPU manager needs a reserved core and another for pods; reserve one, on a machine of two cores or more")
	case present.KubeReservedCgroup != "" || present.SystemReservedCgroup != "":
		return Decision{}, errors.New("the kubelet refuses reserved CPUs beside kubeReservedCgroup or systemReservedCgroup; remove those first")
	case present.Has(acrossCores):
		return Decision{}, fmt.Errorf("the kubelet refuses %s beside %s; remove that option first", wholeCores, acrossCores)
	case present.Has(bySocket) && opts.TopologyPolicy == singleNode:
		return Decision{}, fmt.Errorf("the kubelet refuses single-numa-node beside %s; remove that option, or choose another --topology-policy", bySocket)
	}
	d := Decision{Config: Config{
		CPUManagerPolicy:        "static",
		CPUManagerPolicyOptions: overlay(present.CPUManagerPolicyOptions, map[string]string{wholeCores: "true"}),
		ReservedSystemCPUs:      reserved.CPUs.String(),
		KubeReserved: overlay(present.KubeReserved,
			map[string]string{"cpu": strconv.Itoa(reserved.CPUs.Size()), "memory": bytesText(reserved.Memory)}),
		TopologyManagerPolicy: cmp.Or(opts.TopologyPolicy, TopologyPolicies[0]),
	}}
	d.alignCaches(inv, present, opts.Version)
	d.allowNodes(inv, present, opts.Version)
	if err := d.manageMemory(inv, present, opts); err != nil {
		return Decision{}, err
	}
	d.noteMachine(inv)
	d.noteChanges(present, reserved)
	return d, nil
}

func (d *Decision) alignCaches(inv topology.Inventory, present Config, version Version) {
	switch {
	case inv.Count(topology.L3) < 2:
	case version < withL3Alignment:
		d.note(diag.FeatureOff, "Pods are not aligned to L3 caches: that needs Kubernetes %s.", withL3Alignment)
	case present.Has(acrossNodes):
		d.note(diag.FeatureOff, "Pods are not aligned to L3 caches: the kubelet refuses that beside %s.", acrossNodes)
	default:
		d.Config.CPUManagerPolicyOptions[alignL3] = "true"
	}
}

func (d *Decision) allowNodes(inv topology.Inventory, present Config, version Version) {
	const most = 8
	switch nodes := len(inv.Nodes); {
	case nodes <= most || d.Config.TopologyManagerPolicy == "none":
	case version < withManyNodes:
		d.Config.TopologyManagerPolicy = "none"
		d.note(diag.FeatureOff, "The topology manager is off: before Kubernetes %s it refuses a machine of more than %d NUMA nodes.",
			withManyNodes, most)
	default:
		d.Config.TopologyManagerPolicyOptions = overlay(present.TopologyManagerPolicyOptions,
			map[string]string{"max-allowable-numa-nodes": strconv.Itoa(nodes)})
		d.note(diag.TopologyLimit, "With %d NUMA nodes, the topology manager can be slow to admit a pod. "+
			"--topology-policy none turns it off.", nodes)
	}
}

func (d *Decision) noteMachine(inv topology.Inventory) {
	switch cores, threads := inv.Count(topology.Core), inv.Largest(topology.Core); {
	case cores*threads != len(inv.CPUs):
		d.note(diag.TopologyLimit, "The cores differ in their number of CPUs, which the kubelet does not allow for: "+
			"it may still give a pod half a core.")
	case threads > 1:
		d.note(diag.TopologyLimit, "A Guaranteed pod must ask for a multiple of %d CPUs, or it fails with SMTAlignmentError.", threads)
	}
	if !inv.Isolated.IsEmpty() {
		d.note(diag.ManualStep, "The kubelet will hand out the isolated CPUs %s too, where a pod's threads all stay on one CPU. "+
			"Remove isolcpus from the kernel's command line.", inv.Isolated)
	}
}

// noteChanges names each choice of the owner's that is replaced, with the flag that would keep it.
func (d *Decision) noteChanges(present Config, reserved placement.Reservation) {
	// Another spelling of the same value is no change.
	cpus, memory := present.ReservedSystemCPUs, present.KubeReserved["memory"]
	if set, _ := topology.ParseCPUs(cpus); set.Equals(reserved.CPUs) {
		cpus = ""
	}
	if size, _ := ParseBytes(memory); size == reserved.Memory {
		memory = ""
	}
	for _, c := range []struct{ setting, flag, was, now string }{
		{"reservedSystemCPUs", "--reserved-cpus", cpus, d.Config.ReservedSystemCPUs},
		{"kubeReserved.memory", "--reserved-memory", memory, d.Config.KubeReserved["memory"]},
		{"topologyManagerPolicy", "--topology-policy", present.TopologyManagerPolicy, d.Config.TopologyManagerPolicy},
	} {
		if c.was != "" && c.was != c.now {
			d.note(diag.SettingReplaced, "%s changes from %s to %s; %s chooses it.", c.setting, c.was, c.now, c.flag)
		}
	}
}
