package transcode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/pool"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// sums are checksums of decoded frames of the source, by frame number.
type sums = map[int]uint32

// agree reports whether two decodings both gave some frames, and gave them alike.
func agree(a, b sums, frames []int) bool {
	for _, frame := range frames {
		sumA, inA := a[frame]
		if sumB, inB := b[frame]; !inA || !inB || sumA != sumB {
			return false
		}
	}
	return true
}

// proveSeams shows that each chunk starts with the frames that the one before it decoded past its end. The first was
// decoded from the start of the file, so all then hold the source's pictures. An index can name a false keyframe,
// from which ffmpeg decodes rubbish without failing: such chunks are encoded again from further back.
func (j *job) proveSeams(ctx context.Context) error {
	if err := j.sumOldChunks(ctx); err != nil {
		return err
	}
	p := j.Plan
	for i, task := range p.Tasks[1:] {
		if !agree(j.chunks[i].receipt.Seams, j.chunks[i+1].receipt.Seams, p.SeamFrames(plan.Task{First: task.First})) {
			j.note("decoding it once from its start, because a seek to %s gives other frames than playing does", media.FormatTime(p.At(task.First)))
			return j.mendSeams(ctx)
		}
	}
	return nil
}

func (j *job) mendSeams(ctx context.Context) error {
	const what = "decoding it from its start"
	path := j.sumsPath("whole")
	if err := j.persist(ctx, nil, what, func() error { return j.commands.SumAll(path).Run(ctx, ffmpeg.Anywhere, nil) }); err != nil {
		return j.blameDisk(fmt.Errorf("%s: %w", what, err), j.store.Root())
	}
	played, err := j.commands.ReadSums(path)
	if err != nil {
		return err
	}
	for i, task := range j.Plan.Tasks {
		if c := &j.chunks[i]; len(task.Seeks) > 0 && !agree(c.receipt.Seams, played, j.Plan.SeamFrames(task)) {
			c.played = played
		}
	}
	return j.makePieces(ctx)
}

// reseek goes further and further back, until a task gives the frames that playing the file does.
func (j *job) reseek(ctx context.Context, w *pool.Worker, task plan.Task, played sums, key string) (plan.Task, error) {
	for back := time.Second; ; back *= 3 {
		earlier := j.Plan.FromBefore(task, back)
		if len(earlier.Seeks) == 0 {
			return earlier, nil
		}
		seen, err := j.inspect(ctx, w, earlier, key)
		if err != nil || agree(seen.seams, played, j.Plan.SeamFrames(task)) {
			return earlier, err
		}
	}
}

// sumOldChunks decodes the frames of the chunks whose receipts have no checksums, as their encoders did.
func (j *job) sumOldChunks(ctx context.Context) error {
	var tasks []pool.Task
	for i, task := range j.Plan.Tasks {
		if c := &j.chunks[i]; c.receipt.Seams == nil {
			tasks = append(tasks, pool.Task{Memory: j.Plan.Memory, Run: func(ctx context.Context, w *pool.Worker) error {
				seen, err := j.inspect(ctx, w, task, j.chunkKey(i))
				if c.receipt.Seams = seen.seams; err != nil {
					return err
				}
				return j.checkSteady(seen.Listing)
			}})
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	return j.runTasks(ctx, tasks)
}

// inspect decodes a task without encoding it. A decoder that gives up, as some do at a false keyframe, leaves no checksums.
func (j *job) inspect(ctx context.Context, w *pool.Worker, task plan.Task, key string) (seen encoded, err error) {
	what := "decoding " + j.span(task)
	err = j.persist(ctx, w, what, func() error {
		log, err := j.commands.Inspect(task, j.sumsPath(key)).Log(ctx, w, nil)
		seen.ReadLog(log)
		return err
	})
	if failure := new(ffmpeg.Error); errors.As(err, &failure) && failure.Cause == ffmpeg.Declined {
		return seen, nil
	} else if err != nil {
		return seen, fmt.Errorf("%s: %w", what, err)
	}
	seen.seams, err = j.readSums(key, &seen.Listing)
	return seen, err
}

func (j *job) sumsPath(key string) string { return j.draftPath(key + ".sums") }

// findDamage follows up a complaint of the decoder. A false keyframe brings the same ones, so it starts far before the task.
func (j *job) findDamage(ctx context.Context, w *pool.Worker, task plan.Task, complaint, key string) (*media.Damage, error) {
	if complaint != "" && len(task.Seeks) > 0 {
		task = j.Plan.FromFarBack(task)
		seen, err := j.inspect(ctx, w, task, key)
		if err != nil {
			return nil, err
		} else if seen.seams != nil {
			complaint = seen.Complaint
		}
	}
	return j.pictureDamage(ctx, w, task, complaint)
}
