package chunks

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"headroom/internal/encode/job"
	"headroom/internal/encode/seal"
	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
)

// estimateShare is about the part of a job's time that its estimates take.
const estimateShare = 0.35

// meetBudget encodes the chunks so that the video has the recipe's bitrate, or fills its size.
func (w *work) meetBudget(ctx context.Context) error {
	var estimates []int64
	if w.Estimates {
		w.Meter.Pass(w.Frames(), 0, estimateShare)
		if err := w.round(ctx, w.unmade()); err != nil {
			return err
		}
		for i := range w.chunks {
			c := &w.chunks[i]
			estimates, c.estimating, c.made = append(estimates, c.Estimate), false, false
		}
		if err := w.CheckSize(w.otherBytes()); err != nil { // now that the audio is made
			return job.Refuse(diag.SizeExceeded, err)
		}
		w.Meter.Pass(w.Frames(), estimateShare, 1)
	}
	w.steering = w.Steer(w.FFmpeg.Codec, w.budget(), estimates)
	return w.steer(ctx, w.budget)
}

// settleBudget steers on from the chunks that were encoded again for a seam.
func (w *work) settleBudget(ctx context.Context) error {
	again := w.where(func(c chunk) bool { return c.played != nil })
	if w.steering == nil || len(again) == 0 {
		return nil
	}
	for _, i := range again {
		w.steering.Reencoded(i, w.chunks[i].Payload)
	}
	return w.steer(ctx, w.budget)
}

func (s *Set) budget() plan.Budget { return s.plan.Budget(s.otherBytes()) }

// otherBytes goes by the tracks that have been made, and by estimates of the rest of the file.
func (s Set) otherBytes() int64 {
	others := s.plan.ContainerBytes() + s.plan.TrackBytes(func(t plan.Track) bool { return !t.Apart() })
	for _, receipt := range s.tracks {
		others += receipt.Size
	}
	return others
}

// steer encodes the rounds that the steering asks for.
func (w *work) steer(ctx context.Context, budget func() plan.Budget) error {
	for {
		w.steering.Budget = budget()
		round := w.steering.Next()
		if len(round) == 0 {
			return nil
		}
		for i, rate := range round {
			w.chunks[i].rates = []codec.Rate{rate}
		}
		if err := w.round(ctx, slices.Collect(maps.Keys(round))); err != nil {
			return err
		}
		for i, rate := range round {
			w.steering.Took(i, rate, w.chunks[i].Payload)
		}
		if len(w.unmade()) == 0 && !w.Joinable() && !w.steering.Unjoinable() {
			return nil // the join says why
		}
	}
}

func (s Set) payload() (bytes int64) {
	for _, c := range s.chunks {
		bytes += c.Payload
	}
	return bytes
}

// Fit joins a set, and holds the file's size against the recipe's, if it has one, now that the container's share is known.
// It encodes and joins again if it must, and gives the set that was joined last.
func (e Encoder) Fit(ctx context.Context, made Set, join func(Set) (bytes int64, err error)) (Set, error) {
	const joins = 4
	w, target := &work{Encoder: e, Set: made}, e.Job.Recipe.Video.TargetSize
	w.chunks, w.supply = slices.Clone(made.chunks), w.makeAlone
	joined, err := join(made)
	for tries := 0; target > 0 && err == nil; tries++ {
		size, payload := joined+seal.MostBytes, w.payload()
		budget, over := e.Budget(size-payload), size > target
		if !over && float64(payload) >= budget.Low {
			break
		}
		if over && tries < joins || tries == 0 {
			budget.Low *= 1 - 0.05*float64(tries) // under it is better than none
			w.steering.Retry()
			if err := w.steer(ctx, func() plan.Budget { return budget }); err != nil {
				return w.Set, diag.Wrap(diag.EncodeFailed, err)
			}
		}
		switch {
		case w.payload() != payload:
			joined, err = join(w.Set)
		case !over:
			e.Notify.Printf(diag.TargetMissed, "it came to %s of the %s allowed: the encoder gets no nearer with this video",
				humanize.Bytes(uint64(size)), humanize.Bytes(uint64(target)))
			return w.Set, nil
		case tries >= joins:
			err = job.Refuse(diag.SizeExceeded, fmt.Errorf("the encoder gets it no smaller than %d bytes, and `recipe.video.targetSize` is %d; "+
				"give more, or pass a smaller `recipe.video.height` or `recipe.audio.bitrate`", size, target))
		}
	}
	return w.Set, err
}
