package transcode

import (
	"context"
	"fmt"
	"time"

	"headroom/internal/machine/pool"
	"headroom/internal/video/plan"
)

// Forecast is what a source's encode is expected to come to.
type Forecast struct {
	plan.Forecast
	// Time is the work spread over the pool.
	Time time.Duration
	// Frames counts those that were encoded to find out.
	Frames int
}

// sampleCount fills the workers in whole rounds, since an encoder runs faster beside idle ones.
// In a library, the errors of the files cancel out, and each needs fewer.
func (r *run) sampleCount() int {
	if r.sources > 3 {
		return 3
	}
	const least = 6
	return (least + r.shape.Workers - 1) / r.shape.Workers * r.shape.Workers
}

func (j *job) encodeSamples(ctx context.Context) error {
	tasks, frames := make([]pool.Task, len(j.trials)), 0
	for i := range j.trials {
		trial := &j.trials[i]
		frames += trial.Frames
		tasks[i] = pool.Task{Memory: j.Plan.Memory, Run: func(ctx context.Context, w *pool.Worker) error {
			started := time.Now()
			made, err := j.encodeAtRates(ctx, w, trial.Task, trial.Rates, fmt.Sprintf("sample-%d.nut", i))
			trial.Took, trial.Bytes, trial.FirstBytes = time.Since(started), made.Payload, made.First
			return err
		}}
	}
	j.meter = j.run.progress.add(j.meter, j.weight, frames)
	return j.runTasks(ctx, tasks)
}

// predict encodes a few short chunks, and scales them up to the whole.
func (j *job) predict(ctx context.Context) error {
	if err := j.orReplan(ctx, j.encodeSamples); err != nil {
		return err
	}
	f := &Forecast{Forecast: j.Plan.Predict(j.commands.Codec, j.trials)}
	if j.Plan.Estimates { // which the samples do without
		f.Work = time.Duration(float64(f.Work) / (1 - estimateShare))
	}
	workers := j.run.shape.Workers
	if j.run.sources == 1 {
		workers = min(workers, j.Chunks)
	}
	f.Time = f.Work / time.Duration(workers)
	for _, trial := range j.trials {
		f.Frames += trial.Frames
	}
	j.Forecast = f
	return nil
}
