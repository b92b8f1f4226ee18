package cgroup

import (
	"regexp"
	"strings"
)

// QoS is a pod's class of service.
type QoS string

// The classes, as Kubernetes spells them.
const (
	Guaranteed QoS = "Guaranteed"
	Burstable  QoS = "Burstable"
	BestEffort QoS = "BestEffort"
)

// Pod is what a group's path tells of the pod that it belongs to.
type Pod struct {
	UID string
	QoS QoS
}

// podPath matches both drivers: kubepods/burstable/podUID, and kubepods-burstable-podUID.slice, whose UID has underscores.
var podPath = regexp.MustCompile(`kubepods(?:[/-](burstable|besteffort))?[/-]pod([0-9a-f_-]{32,36})(?:[/.]|$)`)

func podOf(path string) Pod {
	match := podPath.FindStringSubmatch(path)
	if match == nil {
		return Pod{}
	}
	classes := map[string]QoS{"": Guaranteed, "burstable": Burstable, "besteffort": BestEffort}
	return Pod{strings.ReplaceAll(match[2], "_", "-"), classes[match[1]]}
}
