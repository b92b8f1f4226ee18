package pods

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/cpuset"

	"headroom/internal/lab/experiment/jobs"
	"headroom/internal/lab/experiment/rig"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/node/fit"
	"headroom/internal/node/fit/live"
	"headroom/internal/text/diag"
)

// node is one that takes this study's pods.
type node struct {
	fit.Node
	// others are the pods there already, and room what they leave.
	others []corev1.Pod
	room   fit.Count
	found  jobs.Description
}

func (n *node) count(w fit.Workload) (fit.Count, error) {
	r, err := fit.Cluster{Nodes: []fit.Node{n.Node}, Pods: n.others}.Count(w)
	if err != nil {
		return fit.Count{}, err
	}
	return r.Nodes[0], nil
}

func (c *Cluster) live() *live.Client { return &live.Client{Conn: c.fleet.Conn} }

func (c *Cluster) chooseNodes(ctx context.Context, nodes []fit.Node) error {
	pods, err := c.live().Pods(ctx)
	if apierrors.IsForbidden(err) {
		c.notes = append(c.notes, diag.New(diag.Assumed,
			"Other namespaces' pods could not be listed, so the nodes were taken to be empty."))
	} else if err != nil {
		return c.fleet.Explain(err)
	}
	others := map[string][]corev1.Pod{}
	for _, pod := range pods {
		others[pod.Spec.NodeName] = append(others[pod.Spec.NodeName], pod)
	}
	for _, listed := range nodes {
		n := &node{Node: listed, others: others[listed.Name]}
		if n.room, err = n.count(fit.CopyOf(*c.pod(n.Name, "", corev1.ResourceRequirements{}))); err != nil {
			return err
		} else if !n.room.Excluded() {
			c.nodes = append(c.nodes, n)
		}
	}
	return nil
}

func rooms(nodes []*node) (all []study.Node) {
	for _, n := range nodes {
		allowed, _ := cpuset.Parse(n.found.Allowed)
		all = append(all, study.Node{
			Name: n.Name, Machine: n.found.Machine, Allowed: allowed, Static: n.Kubelet.Static(), WholeCores: n.Kubelet.WholeCores(),
			CPUs: float64(n.room.Room(fit.CPU).Free) / 1000, Memory: n.room.Room(fit.Memory).Free, Pods: int(n.room.Room(fit.Pods).Free),
		})
	}
	return all
}

func (c *Cluster) labelled(selector map[string]string) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !labels.SelectorFromSet(selector).Matches(labels.Set(n.Labels)) })
}

// matching are the nodes for a setting's work: always the same ones, the first by name.
func (c *Cluster) matching(selector map[string]string) []*node {
	nodes, most := c.labelled(selector), c.study.Cluster.Nodes
	if c.study.Service != nil {
		most = 1
		if len(nodes) > 1 && len(c.study.Load.NodeSelector) > 0 {
			nodes = slices.DeleteFunc(nodes, func(n *node) bool { return n == c.loader })
		}
	}
	if most > 0 && len(nodes) > most {
		return nodes[:most]
	}
	return nodes
}

// used are the nodes of all settings' work.
func (c *Cluster) used() []*node {
	used := map[*node]bool{}
	for _, s := range c.study.Settings(study.OnCluster) {
		for _, n := range c.matching(s.NodeSelector) {
			used[n] = c.hosts()
		}
	}
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !used[n] })
}

func (c *Cluster) chooseLoader() {
	candidates := c.labelled(c.study.Load.NodeSelector)
	if len(candidates) == 0 {
		return
	}
	c.loader = candidates[len(candidates)-1]
	used := c.used()
	if apart := slices.IndexFunc(candidates, func(n *node) bool { return !slices.Contains(used, n) }); apart >= 0 {
		c.loader = candidates[apart]
	} else {
		c.notes = append(c.notes, diag.New(diag.MachineBusy,
			"The load ran on %s, beside a service, since no other node was free for it.", c.loader.Name))
	}
}

// probe has a pod describe each node that is used, and the programs in the images.
func (c *Cluster) probe(ctx context.Context) error {
	if c.study.Service != nil && !c.loadsFromHere() {
		c.chooseLoader()
	}
	encode, service, load := c.study.Programs()
	used := c.used()
	var wanted []*corev1.Pod
	for _, n := range used {
		wanted = append(wanted, c.pod(n.Name, c.workImage(), corev1.ResourceRequirements{}))
	}
	if c.loader != nil {
		wanted = append(wanted, c.pod(c.loader.Name, c.loadImage(), corev1.ResourceRequirements{}))
	}
	clients, err := c.start(ctx, wanted...)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for i, client := range clients {
		group.Go(func() (err error) {
			if i == len(used) {
				c.loaderFound, err = client.Describe(ctx, load...)
			} else if used[i].found, err = client.Describe(ctx, slices.Concat(encode, service)...); err == nil {
				c.readKubelet(ctx, used[i])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	c.gatherFacts(used)
	return nil
}

func (c *Cluster) readKubelet(ctx context.Context, n *node) {
	facts := n.found.Facts
	facts["kubelet"], facts["container runtime"] = n.Status.NodeInfo.KubeletVersion, n.Status.NodeInfo.ContainerRuntimeVersion
	facts["allocatable CPUs"] = n.Status.Allocatable.Cpu().String()
	if c.live().Kubelet(ctx, &n.Node) != nil || n.Kubelet == nil {
		facts["CPU manager"] = "unknown: reading it needs the right to get nodes/proxy"
		return
	}
	k := n.Kubelet
	facts["CPU manager"], facts["topology manager"] = k.CPUManagerPolicy, k.TopologyManagerPolicy
	if k.Static() {
		facts["CPU manager"] = fmt.Sprintf("static, options %q, reserved CPUs %q", labels.Set(k.CPUManagerPolicyOptions), k.ReservedSystemCPUs)
	}
}

// gatherFacts lists, for each fact, the values that the nodes have.
func (c *Cluster) gatherFacts(used []*node) {
	values, pins := map[string][]string{}, slices.ContainsFunc(c.study.Settings(study.OnCluster), func(s study.Setting) bool { return s.Limit == study.Pinned })
	for _, n := range used {
		for name, value := range n.found.Facts {
			values[name] = append(values[name], value)
		}
		values["nodes"] = append(values["nodes"], n.Name)
		c.notes = append(c.notes, rig.BusyWarning("The node "+n.Name, n.found)...)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		c.facts[name] = jobs.Distinct(values[name])
	}
	for name, value := range c.loaderFound.Facts {
		if name == "processor" || name == "CPUs" || name == "wrk" {
			c.facts["load's node, "+name] = value
		}
	}
	if pins && c.study.Service == nil && slices.ContainsFunc(used, func(n *node) bool { return !n.Kubelet.Static() }) {
		c.notes = append(c.notes, diag.New(diag.NotPinned, "Not every kubelet has the static CPU manager. "+
			"Where it has not, pinned workers pinned themselves, and other pods could use their CPUs."))
	}
}
