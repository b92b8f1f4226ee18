package chunks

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
	// Time is the work spread over the workers.
	Time time.Duration
	// Frames counts those that were encoded to find out.
	Frames int
}

// Sample encodes the plan's samples, and scales them up to the whole. Alone says that no other source fills the workers.
func (e Encoder) Sample(ctx context.Context, alone bool) (f Forecast, _ error) {
	trials, lessons := make([]plan.Trial, len(e.Samples)), Unmade(e.Plan).lessons
	var tasks []pool.Task
	for i, task := range e.Samples {
		f.Frames += task.Frames
		tasks = append(tasks, pool.Task{Name: "sample", Memory: e.Memory, Run: func(ctx context.Context, on *pool.Worker) error {
			a, started := attempt{e, on, fmt.Sprintf("sample-%d.nut", i), e.Meter.Advance}, time.Now()
			made, err := a.encodeAtRates(ctx, task, task.Rates, lessons)
			trials[i] = plan.Trial{Task: task, Took: time.Since(started), Bytes: made.Payload, FirstBytes: made.listing.First}
			return err
		}})
	}
	e.Meter.Pass(f.Frames, 0, 1)
	if err := e.run(ctx, tasks); err != nil {
		return f, err
	}
	if e.Copy != nil {
		f.Forecast = e.PredictCopy(trials)
		f.Time = f.Work
		return f, nil
	}
	if f.Forecast = e.Predict(e.FFmpeg.Codec, trials); e.Estimates { // which the samples do without
		f.Work = time.Duration(float64(f.Work) / (1 - estimateShare))
	}
	workers := e.Shape.Workers
	if alone {
		workers = min(workers, len(e.Tasks))
	}
	f.Time = f.Work / time.Duration(workers)
	return f, nil
}
