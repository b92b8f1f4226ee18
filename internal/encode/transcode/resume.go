package transcode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"headroom/internal/machine/placement"
	"headroom/internal/video/plan"
)

var errForeignWork = errors.New("finish it with that version, or remove the directory")

func (j *job) storedPlan(ctx context.Context) (*plan.Plan, error) {
	data, err := j.store.Get(planKey)
	if j.run.shared != nil {
		data, err = j.run.shared.Get(ctx, planKey)
	}
	if err != nil || data == nil {
		return nil, err
	}
	p, err := plan.Parse(data)
	if errors.Is(err, plan.ErrNewer) {
		return nil, fmt.Errorf("%s: %w; %w", j.store.Root(), err, errForeignWork)
	} else if err != nil {
		return nil, nil //nolint:nilerr // a plan torn by a power cut is made again
	}
	wanted, _, err := j.question(ctx, p.Source.Video)
	if p.Job.Identity.Sample == "" { // see checksFully
		wanted.Identity = wanted.Identity.Unsampled()
	}
	if err != nil || !p.Job.Same(wanted) {
		return nil, err
	}
	if j.run.shared != nil && p.Rebuild() != nil {
		return nil, nil //nolint:nilerr // it is made again, as a torn one is
	}
	if p.Remuxed {
		if whole, err := j.findMended(ctx); !whole {
			return nil, err
		}
	}
	if err := j.admit(p.Source); err != nil {
		return nil, err
	}
	if asked := j.run.Threads; asked != 0 && asked != p.Threads && j.Plan == nil {
		j.note("keeping `workers.threads` %d, which the stored chunks were made with; remove %s to start afresh", p.Threads, j.store.Root())
	}
	j.run.settle(placement.Demand{Threads: p.Threads, WorkerMemory: func(int) int64 { return p.Memory }})
	if p.Version < plan.Version && j.run.shared == nil && j.Plan == nil {
		return j.upgrade(ctx, p)
	}
	return p, nil
}

// upgrade plans anew, since this release sees more of a source than the one that stored the plan. It goes on with
// that one's chunks where they hold the pictures that the new plan asks for.
func (j *job) upgrade(ctx context.Context, old *plan.Plan) (*plan.Plan, error) {
	p, err := j.newPlan(ctx, doubtsOf(old))
	if err != nil || p == nil || j.run.Sample || !p.Continue(old) || j.run.DryRun {
		return p, err
	}
	data, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	return p, j.blameDisk(j.store.Put(planKey, data), j.store.Root())
}

// resumesOldWork reports whether the plan knows its source only by a size and a time, as those of version 1 do.
func (j *job) resumesOldWork() bool { return j.Plan != nil && j.Plan.Job.Identity.Sample == "" }

// checksFully reports whether the output is decoded and held against its source.
// That is the only proof that the chunks of version 1 were made from this source.
func (j *job) checksFully() bool { return j.run.FullCheck || j.resumesOldWork() }

// disprovedOldWork reports whether such chunks were joined, and then failed that check.
func (j *job) disprovedOldWork() bool {
	return j.resumesOldWork() && Permanent(j.Err) && (j.Bytes > 0 || j.packed.Directory != "") && !j.passed
}
