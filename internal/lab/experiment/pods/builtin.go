package pods

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"time"

	"headroom/api/v1alpha1"
	"headroom/internal/lab/experiment/colocation"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/rig"
	"headroom/internal/lab/experiment/session"
	"headroom/internal/lab/experiment/study"
)

// loadsFromHere reports whether the built-in workload's load comes from this machine, and not from a pod.
func (c *Cluster) loadsFromHere() bool { return c.study.Builtin && !c.study.Load.CPUs.IsEmpty() }

func (c *Cluster) checkBuiltin(ctx context.Context, s study.Setting) error {
	nodes := c.matching(s.NodeSelector)
	if _, err := s.Spread(rooms(nodes)); err != nil {
		return err
	} else if _, err := exec.LookPath("wrk"); err != nil && c.loadsFromHere() && s.WrkThreads > 0 {
		return errors.New("this machine has no program wrk")
	}
	if report, err := colocation.Report(ctx, c.fleet.Conn, nodes[0].Name); err != nil && s.Colocation == study.Protected {
		return err
	} else if report.Policy != "" {
		return colocation.PolicyConflict(nodes[0].Name, report.Policy)
	}
	return rig.CheckPrograms("the image "+c.workImage(), nodes[0].found, []string{"nginx", "ffmpeg"})
}

func (c *Cluster) stageBuiltin(ctx context.Context, s study.Setting) (stage rig.Stage, err error) {
	config := colocation.Config{Place: c.place, Image: c.workImage(), Node: c.matching(s.NodeSelector)[0].Name, LoadCPUs: c.study.Load.CPUs, Tolerations: c.fleet.Tolerations}
	if !c.loadsFromHere() {
		config.LoadNode = c.loader.Name
	}
	c.builtin, err = colocation.Setup(ctx, config)
	return rig.Stage{RunTrial: c.runBuiltin}, err
}

func (c *Cluster) runBuiltin(ctx context.Context, s study.Setting, round int) (o record.Outcome, err error) {
	mode := map[study.Colocation]colocation.Mode{study.Alone: colocation.Alone, study.Protected: colocation.Headroom}[s.Colocation]
	policy, settle := v1alpha1.CPUPolicy{Mode: v1alpha1.Feedback}, c.study.Load.Warmup
	if s.Threshold > 0 {
		policy, settle = colocation.Threshold(int32(s.Threshold)), max(settle, colocation.ThresholdWarmup)
	}
	if mode == colocation.Headroom {
		settle = max(settle, colocation.FeedbackWarmup)
		// The agent's limit rises slowly, so it starts anew, or one trial would be held back by the one before.
		if err := c.builtin.Switch(ctx, colocation.Alone, policy, false); err != nil {
			return o, err
		}
	}
	if err := c.builtin.Switch(ctx, cmp.Or(mode, colocation.Plain), policy, false); err != nil {
		return o, err
	}
	t, err := c.builtin.Measure(ctx, rig.Demand(c.study.Load, s, round), settle)
	if err != nil {
		return o, err
	}
	end := time.Now()
	o.Service = session.Served(t.Result)
	o.Service.FPS, o.Service.Usage = &t.FPS, record.Usage{
		Node: c.builtin.Node, Start: end.Add(-t.Elapsed), End: end, CPU: new(t.ServiceCPUs * t.Elapsed.Seconds()), IdleCPU: new(max(0, 100*(1-t.Busy))),
	}
	return o, nil
}

func (c *Cluster) closeBuiltin() error {
	builtin := c.builtin
	if c.builtin = nil; builtin == nil {
		return nil
	}
	return builtin.Close()
}
