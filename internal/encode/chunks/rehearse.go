package chunks

import (
	"context"

	"headroom/internal/machine/pool"
	"headroom/internal/video/plan"
)

// Rehearse learns what an encode would, without encoding video: it makes the tracks, and decodes each chunk's frames,
// which fails as Encode does where they show the plan to be misled.
func (e Encoder) Rehearse(ctx context.Context) (Set, error) {
	w := &work{Encoder: e, Set: Unmade(e.Plan)}
	w.supply = w.makeAlone
	if err := w.round(ctx, nil); err != nil || w.Copy != nil {
		return w.Set, err
	}
	look := func(task plan.Task, key string) pool.Task {
		return pool.Task{Memory: w.Memory, Run: func(ctx context.Context, on *pool.Worker) error {
			seen, err := attempt{Encoder: w.Encoder, on: on, key: key}.inspect(ctx, task)
			if err != nil {
				return err
			}
			return w.checkSteady(seen.listing)
		}}
	}
	var tasks []pool.Task
	for i, task := range w.Tasks {
		tasks = append(tasks, look(task, w.key(i)))
	}
	return w.Set, w.run(ctx, tasks)
}
