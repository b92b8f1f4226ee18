// Package setup brings a study, its sources and the places where it is to run together.
package setup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"headroom/internal/cluster/kube"
	"headroom/internal/lab/experiment"
	"headroom/internal/lab/experiment/pods"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/rig"
	"headroom/internal/lab/experiment/study"
)

// Prepare looks at the sources and at each place, and plans the run.
func Prepare(ctx context.Context, s *study.Study, place kube.Place, scratch string) (r *rig.Rig, plan record.Run, err error) {
	r, facts := &rig.Rig{Study: s, Places: map[study.Where]rig.Place{}}, record.Facts{}
	if s.Encode != nil {
		facts, err = rig.Inspect(ctx, s.Encode)
	}
	if err == nil && len(s.Settings(study.OnMachine)) > 0 {
		r.Places[study.OnMachine], err = rig.NewMachine(ctx, s, scratch)
	}
	if err == nil && len(s.Settings(study.OnCluster)) > 0 {
		// The same directory gives the same name, by which a run finds what a killed one left.
		host, _ := os.Hostname()
		r.Places[study.OnCluster], err = pods.Connect(ctx, s, place, fmt.Sprintf("%.4x", sha256.Sum256([]byte(host+filepath.Dir(scratch)))))
	}
	if err != nil {
		return nil, plan, err
	}
	plan = experiment.Plan(ctx, s, r)
	maps.Copy(plan.Setup, facts)
	if s.Service != nil && s.Service.Chart != "" {
		plan.Setup[record.ChartFact] = cmp.Or(rig.ChartSum(s.Service.Chart), "not on this machine")
	}
	for _, where := range slices.Sorted(maps.Keys(r.Places)) {
		facts, notes := r.Places[where].Describe()
		for name, fact := range facts {
			plan.Setup[string(where)+": "+name] = fact
		}
		plan.Notes = append(plan.Notes, notes...)
	}
	return r, plan, ctx.Err()
}
