package transcode

import (
	"context"
	"fmt"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/video/loss"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// damaged is the error for a source that cannot be read whole.
type damaged struct {
	where, wayOut string
}

func (d *damaged) Error() string { return "it is damaged " + d.where + "; " + d.wayOut }

// checkDamage returns an error for damage, if there is any, unless the user has accepted it.
func (j *job) checkDamage(damage *media.Damage, source media.Source) error {
	switch r := j.run; {
	case damage == nil:
		return nil
	case !r.KeepDamaged:
		return &damaged{locate(damage, source), "pass `keepDamaged` to keep what can be read"}
	case r.Replace && !r.AcceptLosses.Has(loss.Damage):
		return &damaged{locate(damage, source), "pass `acceptLosses`=damage to replace it all the same, or write a copy with `output`"}
	}
	return nil
}

func locate(damage *media.Damage, source media.Source) string {
	return fmt.Sprintf("at %s (%s)", media.FormatTime(max(0, damage.At-source.Start)), damage.Words)
}

// firstDamage is the earliest that the plan and the receipts know of.
func (j *job) firstDamage() *media.Damage {
	first := j.Plan.Source.Damage
	consider := func(damage *media.Damage) {
		if damage != nil && (first == nil || damage.At < first.At) {
			first = damage
		}
	}
	for _, c := range j.chunks {
		consider(c.receipt.Damage)
	}
	for _, receipt := range j.tracks {
		consider(receipt.Damage)
	}
	return first
}

// pictureDamage follows up a complaint of the decoder. A recording stops wherever the recorder did, often
// within a frame, so its last frames do not count.
func (j *job) pictureDamage(ctx context.Context, runner ffmpeg.Runner, task plan.Task, complaint string) (*media.Damage, error) {
	const reordered = 8
	p := j.Plan
	last := task.First + task.Frames - 1
	if p.Source.Broadcast() || p.Remuxed {
		last = min(last, p.Frames()-1-reordered)
	}
	if complaint == "" || last < task.First {
		return nil, nil
	}
	// ffprobe prints times to the microsecond.
	from, to := p.SourceTime(task.First)-time.Microsecond, p.SourceTime(last)+time.Microsecond
	stretch := ffmpeg.Stretch{Stream: p.Source.Video.Stream, From: from, To: to, Seeks: task.Seeks}
	return j.run.tool.FindDamage(ctx, runner, j.commands.Input(), stretch, complaint)
}

// soundDamage is pictureDamage for audio, whose first and last packets are often cut through.
func (j *job) soundDamage(ctx context.Context, runner ffmpeg.Runner, track plan.Track, complaint string) (*media.Damage, error) {
	if complaint == "" {
		return nil, nil
	}
	stretch := ffmpeg.Stretch{Stream: track.Stream, From: j.Plan.Origin() + time.Second, To: track.End - time.Second}
	return j.run.tool.FindDamage(ctx, runner, j.commands.Input(), stretch, complaint)
}
