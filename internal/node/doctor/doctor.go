// Package doctor judges a node, and the encoders and caches on it. It is pure: its caller does the looking.
//
// Each check gives findings, and each finding has its evidence, its likely cost and its fix.
// A check that lacks its facts is reported as skipped, so that silence never stands for ignorance.
package doctor

import (
	"slices"

	"k8s.io/utils/cpuset"

	"headroom/internal/machine/topology"
)

// Node is what was seen of a machine.
type Node struct {
	// Inventory has no CPUs on a system other than Linux.
	topology.Inventory
	Encoders []Encoder
	Caches   []Cache
	// Trials are CPU sets to judge as if an encoder ran on each.
	Trials []cpuset.CPUSet
	// Kubelet and FFmpeg are nil where there is none to look at.
	Kubelet *Kubelet
	FFmpeg  *FFmpeg
}

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	// Error is something that does not work, or will not after a restart.
	Error Severity = "error"
	// Warning costs speed, or is likely to become an error.
	Warning Severity = "warning"
	// Note costs little, or may be meant.
	Note Severity = "note"
)

var severities = []Severity{Error, Warning, Note}

// Finding is one thing that is wrong. Scripts rely on its JSON; see docs/reference/compatibility.md.
type Finding struct {
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	// PIDs are the encoders or caches that it is about.
	PIDs     []int  `json:"pids"`
	Evidence string `json:"evidence"`
	Cost     string `json:"cost"`
	Fix      string `json:"fix"`
}

// Skip is a check that could not be made.
type Skip struct {
	Check  string `json:"check"`
	Reason string `json:"reason"`
}

// Report puts each check among the findings, the passed or the skipped. The gravest findings come first.
type Report struct {
	Findings []Finding `json:"findings"`
	Passed   []string  `json:"passed"`
	Skipped  []Skip    `json:"skipped"`
}

// OK reports whether there is nothing graver than a note.
func (r Report) OK() bool { return len(r.Findings) == 0 || r.Findings[0].Severity == Note }

type check struct {
	name string
	// skipReason gives the reason why the check cannot be made, or "".
	skipReason func(Node) string
	find       func(Node) []Finding
}

var checks = []check{
	{"threads", needsEncoders, eachEncoder(tooManyThreads)},
	{"throttling", needsEncoders, eachEncoder(throttled)},
	{"pod-not-pinned", needsPods, eachEncoder(podNotPinned)},
	{"not-pinned", needsEncoders, eachEncoder(unpinned)},
	{"numa-split", needsSets, eachSet(acrossNodes)},
	{"half-cores", needsSets, eachSet(halfCores)},
	{"mixed-cores", needsSets, eachSet(mixedCores)},
	{"l3-split", needsSets, eachSet(acrossCaches)},
	{"cache-numa", needsPlaces, farCaches},
	{"nic-interrupts", needsInterrupts, farInterrupts},
	{"kubelet-config", needsFiles, badSettings},
	{"cpu-manager", needsKubelet, managerOff},
	{"reserved-cpus", needsKubelet, badReservation},
	{"stale-state", needsState, staleState},
	{"kubeadm-upgrade", needsKubeadm, lostAtUpgrade},
	{"governor", needsGovernors, slowGovernors},
	{"huge-pages", needsHugePages, hugePages},
	{"missing-encoder", needsFFmpeg, missingEncoders},
	{"old-encoder", needsFFmpeg, oldEncoders},
}

// Examine makes every check.
func Examine(n Node) Report {
	r := Report{Findings: []Finding{}, Passed: []string{}, Skipped: []Skip{}}
	for _, c := range checks {
		if reason := c.skipReason(n); reason != "" {
			r.Skipped = append(r.Skipped, Skip{c.name, reason})
			continue
		}
		found := c.find(n)
		if len(found) == 0 {
			r.Passed = append(r.Passed, c.name)
		}
		for _, f := range found {
			f.Check = c.name
			r.add(f)
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
	})
	return r
}

// add makes one finding of those that say the same of several encoders.
func (r *Report) add(f Finding) {
	at := slices.IndexFunc(r.Findings, func(g Finding) bool { return g.Check == f.Check && g.Evidence == f.Evidence })
	if at < 0 {
		f.PIDs = append([]int{}, f.PIDs...)
		r.Findings = append(r.Findings, f)
	} else {
		r.Findings[at].PIDs = append(r.Findings[at].PIDs, f.PIDs...)
	}
}

func unless(known bool, reason string) string {
	if known {
		return ""
	}
	return reason
}
