package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Kubepods is the kubelet's tree of pods.
type Kubepods struct {
	Group
	// Systemd says that the kubelet has systemd make the groups, which then have other names.
	Systemd bool
}

// FindKubepods looks below the directory at which the cgroups are mounted.
func FindKubepods(mount string) (Kubepods, error) {
	root := Root(mount)
	// Some kubelets have a parent for it, as kind's has kubelet.slice/kubelet-kubepods.slice.
	for _, pattern := range []string{"kubepods.slice", "kubepods", "*/*kubepods.slice", "*/kubepods"} {
		if found, _ := filepath.Glob(filepath.Join(root.dir("cpu"), pattern)); len(found) > 0 {
			path, err := filepath.Rel(root.dir("cpu"), found[0])
			return Kubepods{root.Child(path), strings.HasSuffix(path, ".slice")}, err
		}
	}
	if _, err := os.Stat(root.dir("cpu")); err != nil {
		return Kubepods{}, fmt.Errorf("no cgroups are mounted at %s: %w", mount, err)
	}
	return Kubepods{}, errors.New("there is no cgroup kubepods in " + mount + "; the kubelet needs cgroupsPerQOS")
}

// Kind is the version and the driver.
func (k Kubepods) Kind() string {
	version, driver := "v1", "cgroupfs"
	if k.V2 {
		version = "v2"
	}
	if k.Systemd {
		driver = "systemd"
	}
	return version + " " + driver
}

// Of is a pod's group, which need not exist.
func (k Kubepods) Of(pod Pod) Group {
	if k.Systemd {
		pod.UID = strings.ReplaceAll(pod.UID, "-", "_")
	}
	return k.below(k.class(pod.QoS), "pod"+pod.UID)
}

// All lists the pods that have a group.
func (k Kubepods) All() (pods []Pod) {
	for _, qos := range []QoS{Guaranteed, Burstable, BestEffort} {
		for _, child := range k.class(qos).children("cpu") {
			if pod := podOf(filepath.ToSlash(child.Path)); pod.UID != "" {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

func (k Kubepods) class(qos QoS) Group {
	if qos == Guaranteed {
		return k.Group
	}
	return k.below(k.Group, strings.ToLower(string(qos)))
}

// below spells out the parent in the child's name, where systemd wants that.
func (k Kubepods) below(parent Group, name string) Group {
	if k.Systemd {
		name = strings.TrimSuffix(filepath.Base(parent.Path), ".slice") + "-" + name + ".slice"
	}
	return parent.Child(name)
}
