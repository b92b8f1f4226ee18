package transcode

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"headroom/internal/encode/seal"
	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
)

// estimateShare is about the part of a job's time that its estimates take.
const estimateShare = 0.35

// meetBudget encodes the chunks so that the video has the recipe's bitrate, or fills its size.
func (j *job) meetBudget(ctx context.Context) error {
	var estimates []int64
	if j.Plan.Estimates {
		j.meter.stage(0, estimateShare)
		if err := j.makePieces(ctx); err != nil {
			return err
		}
		for i := range j.chunks {
			estimates, j.chunks[i].estimating = append(estimates, j.chunks[i].receipt.Estimate), false
		}
		if err := j.Plan.CheckSize(j.otherBytes()); err != nil { // now that the audio is made
			return refuse(err)
		}
		j.meter.stage(estimateShare, 1)
	}
	for i := range j.chunks {
		j.chunks[i].later = true
	}
	j.steering = j.Plan.Steer(j.commands.Codec, j.budget(), estimates)
	return j.steer(ctx, j.budget)
}

// settleBudget steers on from the chunks that were encoded again for a seam, and tells of a bitrate that was missed.
func (j *job) settleBudget(ctx context.Context) error {
	if j.steering == nil {
		return nil
	}
	mended := false
	for i, c := range j.chunks {
		if c.played != nil {
			j.steering.Reencoded(i, c.receipt.Payload)
			mended = true
		}
	}
	if mended {
		if err := j.steer(ctx, j.budget); err != nil {
			return err
		}
	}
	target, got := float64(j.run.Recipe.Video.Bitrate), 8*float64(j.payload())/j.Duration.Seconds()
	if target > 0 && math.Abs(got/target-1) > plan.Tolerance {
		j.note("the video came to %.0f kb/s, not %.0f: the encoder gets no nearer with this picture; `recipe.video.crf` suits it better", got/1000, target/1000)
	}
	return nil
}

func (j *job) budget() plan.Budget { return j.Plan.Budget(j.otherBytes()) }

// otherBytes goes by the tracks that have been made, and by estimates of the rest of the file.
func (j *job) otherBytes() int64 {
	others := j.Plan.ContainerBytes() + j.Plan.TrackBytes(func(t plan.Track) bool { return !t.Apart() })
	for _, receipt := range j.tracks {
		others += receipt.Size
	}
	return others
}

// steer encodes the rounds that the steering asks for.
func (j *job) steer(ctx context.Context, budget func() plan.Budget) error {
	for {
		j.steering.Budget = budget()
		round := j.steering.Next()
		if len(round) == 0 {
			return nil
		}
		for i, rate := range round {
			j.chunks[i].rates, j.chunks[i].later = []codec.Rate{rate}, false
		}
		if err := j.makePieces(ctx); err != nil {
			return err
		}
		for i, rate := range round {
			j.steering.Took(i, rate, j.chunks[i].receipt.Payload)
		}
		if !slices.ContainsFunc(j.chunks, func(c chunk) bool { return c.later }) && !j.joinable() && !j.steering.Unjoinable() {
			return nil // the join says why
		}
	}
}

func (j *job) payload() (bytes int64) {
	for _, c := range j.chunks {
		bytes += c.receipt.Payload
	}
	return bytes
}

// fit holds the joined file against the target size, now that the container's share is known, and joins it again if it must.
func (j *job) fit(ctx context.Context) error {
	const joins = 4
	target := j.run.Recipe.Video.TargetSize
	for tries := 0; target > 0; tries++ {
		size, payload := j.Bytes+seal.MostBytes, j.payload()
		budget := j.Plan.Budget(size - payload)
		over := size > target
		if !over && float64(payload) >= budget.Low {
			break
		}
		if over && tries < joins || tries == 0 {
			budget.Low *= 1 - 0.05*float64(tries) // under it is better than none
			j.steering.Retry()
			if err := j.steer(ctx, func() plan.Budget { return budget }); err != nil {
				return err
			}
		}
		switch {
		case j.payload() != payload:
			if err := j.join(ctx); err != nil {
				return err
			}
		case !over:
			j.note("it came to %s of the %s allowed: the encoder gets no nearer with this picture", humanize.Bytes(uint64(size)), humanize.Bytes(uint64(target)))
			return nil
		case tries >= joins:
			return refuse(fmt.Errorf("the encoder gets it no smaller than %d bytes, and `recipe.video.targetSize` is %d; give more, or pass a smaller `recipe.video.height` or `recipe.audio.bitrate`", size, target))
		}
	}
	return nil
}
