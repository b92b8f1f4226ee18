// Package pods is the place of trials that run in a Kubernetes cluster. It needs nothing installed there:
// each pod runs a session, which this process attaches to, and which ends when it lets go.
package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"headroom/api/v1alpha1"
	"headroom/internal/cluster/kube"
	"headroom/internal/lab/experiment/colocation"
	"headroom/internal/lab/experiment/fleet"
	"headroom/internal/lab/experiment/jobs"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/rig"
	"headroom/internal/lab/experiment/session"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/text/diag"
)

// Cluster is a rig.Place.
type Cluster struct {
	study *study.Study
	place kube.Place
	// The fleet's name is also that of the chart's release.
	fleet fleet.Fleet
	nodes []*node
	// loader is the node of the load, and loaderFound what its image has.
	loader      *node
	loaderFound jobs.Description
	facts       record.Facts
	notes       []diag.Notice
	rendered    map[string]error
	sessions    []*session.Client
	builtin     *colocation.Rig
}

// Connect describes the nodes that a study will use, from a pod on each. It first removes what a killed run with the same id left.
func Connect(ctx context.Context, s *study.Study, place kube.Place, id string) (_ *Cluster, err error) {
	c := &Cluster{study: s, place: place, fleet: fleet.Fleet{Name: "experiment-" + id}, facts: record.Facts{}, rendered: map[string]error{}}
	if c.fleet.Conn, err = kube.Connect(place); err != nil {
		return nil, err
	}
	for _, key := range s.Cluster.Tolerations {
		c.fleet.Tolerations = append(c.fleet.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	nodes, err := c.live().Nodes(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list the nodes: %w", c.fleet.Explain(err))
	} else if err := c.Clear(); err != nil {
		return nil, err
	} else if err := c.chooseNodes(ctx, nodes); err != nil {
		return nil, err
	}
	return c, errors.Join(c.probe(ctx), c.Clear())
}

// Describe is rig.Place's.
func (c *Cluster) Describe() (record.Facts, []diag.Notice) { return c.facts, c.notes }

// Check is rig.Place's.
func (c *Cluster) Check(ctx context.Context, s study.Setting) error {
	encode, service, load := c.study.Programs()
	if c.study.Service != nil && !c.loadsFromHere() {
		if c.loader == nil {
			return errors.New("no node that takes pods has the labels of load.nodeSelector")
		} else if err := rig.CheckPrograms("the image "+c.loadImage(), c.loaderFound, load); err != nil && s.WrkThreads > 0 {
			return err
		}
	}
	switch v := c.study.Service; {
	case c.study.Builtin:
		return c.checkBuiltin(ctx, s)
	case v != nil && c.study.Encode != nil:
		return errors.New("in a cluster, only the built-in service and encode run side by side; see examples/studies/colocation.yaml")
	case v != nil && v.Chart != "":
		return c.checkChart(ctx, s)
	case !c.hosts():
		return nil
	}
	nodes := c.matching(s.NodeSelector)
	for _, n := range nodes {
		if err := rig.CheckPrograms("the image "+c.workImage(), n.found, slices.Concat(encode, service)); err != nil {
			return err
		}
	}
	_, err := s.Spread(rooms(nodes))
	return err
}

// hosts reports whether the study runs anything but a load.
func (c *Cluster) hosts() bool {
	return c.study.Encode != nil || c.study.Service.Command != nil || c.study.Service.Chart != ""
}

func (c *Cluster) loadImage() string { return cmp.Or(c.study.Load.Image, c.study.Cluster.Image) }

func (c *Cluster) workImage() string {
	if c.study.Encode == nil {
		return cmp.Or(c.study.Service.Image, c.study.Cluster.Image)
	}
	return c.study.Cluster.Image
}

// Stage is rig.Place's.
func (c *Cluster) Stage(ctx context.Context, s study.Setting) (rig.Stage, error) {
	if c.study.Builtin {
		return c.stageBuiltin(ctx, s)
	} else if c.study.Service != nil {
		return c.stageService(ctx, s)
	}
	var (
		stage  rig.Stage
		wanted []*corev1.Pod
		nodes  = c.matching(s.NodeSelector)
	)
	counts, err := s.Spread(rooms(nodes))
	if err != nil {
		return stage, err
	}
	for i, count := range counts {
		for first := 0; first < count; first += s.WorkersPerPod {
			group := rig.WorkerGroup{Workers: min(s.WorkersPerPod, count-first), First: first, OnNode: count}
			pod := c.pod(nodes[i].Name, c.workImage(), resources(s, group.Workers))
			mountClaims(pod, c.study.Encode.Sources)
			stage.WorkerGroups, wanted = append(stage.WorkerGroups, group), append(wanted, pod)
		}
	}
	clients, err := c.start(ctx, wanted...)
	for i, client := range clients {
		stage.WorkerGroups[i].Client, stage.WorkerGroups[i].Locate = client, func(ctx context.Context, source string) (string, error) {
			if claim, file, onVolume := v1alpha1.URL(source).Volume(); onVolume {
				return path.Join(volumes, claim, file), nil
			}
			return client.Send(ctx, source)
		}
	}
	return stage, err
}

func (c *Cluster) stageService(ctx context.Context, s study.Setting) (stage rig.Stage, err error) {
	load := c.pod(c.loader.Name, c.loadImage(), corev1.ResourceRequirements{})
	load.Annotations = c.study.Load.Annotations
	wanted := []*corev1.Pod{load}
	var serving *corev1.Pod
	switch service := c.study.Service; {
	case service.Chart != "":
		if err := c.install(ctx, s); err != nil {
			return stage, err
		}
		wanted = append(wanted, c.pod(c.matching(s.NodeSelector)[0].Name, c.study.Cluster.Image, corev1.ResourceRequirements{}))
	case service.Command != nil:
		serving = c.pod(c.matching(s.NodeSelector)[0].Name, c.workImage(), resources(s, 1))
		wanted = append(wanted, serving)
	}
	clients, err := c.start(ctx, wanted...)
	if err != nil {
		return stage, err
	}
	if stage.Load = clients[0]; len(clients) == 1 {
		return stage, nil
	}
	if stage.Host = clients[1]; serving == nil {
		if serving, err = c.awaitChart(ctx); err != nil {
			return stage, err
		} else if serving.Spec.NodeName != stage.Host.Node {
			stage.Host = nil // the chart has its own way to choose a node, and the one watched is another
		}
	}
	stage.Address, stage.Pod = address(serving), serving.Name
	return stage, nil
}

// Clear is rig.Place's. It goes on after an interrupt.
func (c *Cluster) Clear() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	var closing sync.WaitGroup
	defer closing.Wait()
	for _, client := range c.sessions {
		closing.Go(client.Close)
	}
	c.sessions = nil
	return errors.Join(c.closeBuiltin(), c.uninstall(ctx), c.fleet.Remove(ctx))
}
