package transcode

import (
	"context"
	"errors"
	"fmt"
	"os"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/pool"
	"headroom/internal/storage/bucket"
	"headroom/internal/storage/store"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// chunk is the state of one task's output.
type chunk struct {
	// rates has one for each rendition.
	rates   []codec.Rate
	receipt store.Receipt
	// estimating says that its estimate is to be made, and later that it waits for a later round.
	estimating, later bool
	// fresh says that this run encoded it.
	fresh bool
	// played is set where the chunk came out wrong at a seam. It has the checksums that playing the source gives.
	played sums
}

func (j *job) chunkKey(i int) string {
	key := j.Plan.ChunkKey(j.Plan.Tasks[i], j.chunks[i].rates)
	if j.chunks[i].estimating {
		return plan.EstimateKey(key)
	} else if j.chunks[i].played != nil {
		return plan.ReseekKey(key)
	}
	return key
}

func (j *job) encodeChunk(ctx context.Context, w *pool.Worker, i int) (err error) {
	c, key, task := &j.chunks[i], j.chunkKey(i), j.Plan.WithFarSeek(j.Plan.Tasks[i])
	if c.played != nil {
		if task, err = j.reseek(ctx, w, j.Plan.Tasks[i], c.played, key); err != nil {
			return err
		}
	}
	task.Estimate = c.estimating
	made, err := j.encodeAtRates(ctx, w, task, c.rates, key)
	if err != nil {
		return err
	}
	c.fresh = !c.estimating
	c.receipt = store.Receipt{Payload: made.Payload, Header: made.Header, Seams: made.seams, Damage: made.damage, Scores: made.scores, Probed: made.probed}
	if c.estimating { // only its size is of use
		c.receipt = store.Receipt{Estimate: made.Payload, Damage: made.damage}
		if err := os.Truncate(j.draftPath(key), 1); err != nil {
			return err
		}
	}
	if err := j.accept(ctx, key, c.receipt); err != nil {
		return err
	}
	return j.checkDamage(made.damage, j.Plan.Source)
}

// encoded is what is known of a chunk's draft.
type encoded struct {
	ffmpeg.Listing
	damage *media.Damage
	seams  sums
	// seek is the attempt that gave the right frames.
	seek   int
	scores []codec.Scored
	probed []float64
}

// encodeTask writes the draft of a key, and checks that it holds the plan's frames: ffmpeg exits 0 after
// an empty one. Where a seek gives the wrong frames, it tries again from further back. The meter may be nil.
func (j *job) encodeTask(ctx context.Context, w *pool.Worker, task plan.Task, rates []codec.Rate, key string, meter *meter) (made encoded, err error) {
	what := "encoding " + j.span(task)
	for ; ; made.seek++ {
		err = j.persist(ctx, w, what, func() (err error) {
			if j.commands.UsesProgram() {
				made.Listing, err = j.pipe(ctx, w, j.commands.Pipeline(task, rates[0], made.seek, j.streamPath(key), j.sumsPath(key)), task, key, meter)
			} else {
				made.Listing, err = j.runPasses(ctx, w, task, rates, made.seek, key, meter)
			}
			for stream := 0; stream < len(rates) && err == nil; stream++ {
				err = j.Plan.CheckTimes(task.First, task.Frames, made.Times(stream), plan.ChunkSlack)
			}
			if err == nil {
				made.seams, err = j.readSums(key, &made.Listing)
			}
			if err != nil {
				meter.advance(-made.Packets())
			}
			return err
		})
		if err = j.blameDisk(err, j.store.Root()); errors.Is(err, errDiskFull) {
			return made, err
		}
		if made.damage == nil && (err == nil || errors.As(err, new(plan.Mismatch))) {
			var errDamage error
			if made.damage, errDamage = j.findDamage(ctx, w, task, made.Complaint, key); errDamage != nil {
				return made, fmt.Errorf("looking for damage from %s: %w", j.span(task), errDamage)
			}
		}
		switch refused := j.checkDamage(made.damage, j.Plan.Source); {
		case err == nil:
			return made, j.checkSteady(made.Listing)
		case refused != nil:
			return made, refused
		case made.seek == len(task.Seeks) || ctx.Err() != nil || errors.Is(err, pool.ErrCrowded) || errors.As(err, new(persistent)) ||
			errors.Is(err, bucket.ErrUnavailable) || errors.Is(err, bucket.ErrChanged):
			return made, fmt.Errorf("%s: %w", what, err)
		}
	}
}

// errUnsteady means that a source's size, shape, colours or interlacing is not what its first frames showed.
var errUnsteady = errors.New("its picture changes format midway")

// readSums gives the checksums that a task's command wrote, and adds to its listing what it reported of the colours.
func (j *job) readSums(key string, listing *ffmpeg.Listing) (map[int]uint32, error) {
	recoded, err := j.commands.Recoded(j.sumsPath(key))
	if err != nil {
		return nil, err
	}
	listing.Changed = listing.Changed || recoded
	return j.commands.ReadSums(j.sumsPath(key))
}

func (j *job) checkSteady(listing ffmpeg.Listing) error {
	if listing.Changed && !j.Plan.Source.Video.Surveyed {
		return errUnsteady
	}
	return nil
}

// pipe is follow for an encoder that is a program of its own.
func (j *job) pipe(ctx context.Context, w *pool.Worker, pipeline ffmpeg.Pipeline, task plan.Task, key string, meter *meter) (listing ffmpeg.Listing, err error) {
	defer os.Remove(j.streamPath(key))
	log, err := pipeline.Run(ctx, w)
	if err != nil {
		return listing, err
	}
	wrap, err := j.commands.Wrap(ctx, w, task, j.streamPath(key), j.draftPath(key))
	if err != nil {
		return listing, plan.Mismatch(err.Error())
	}
	listing, err = j.follow(ctx, w, wrap, key, meter)
	listing.ReadLog(log)
	return listing, err
}

// follow runs a chunk's command, and moves the meter as its frames come out.
func (j *job) follow(ctx context.Context, w *pool.Worker, command ffmpeg.Command, key string, meter *meter) (listing ffmpeg.Listing, err error) {
	counted := 0
	err = listing.Follow(ctx, command, w, j.draftPath(key+".packets"), func() {
		if counted == 0 {
			w.Confine() // until its first packet, the encoder may still be starting threads
		}
		meter.advance(listing.Packets() - counted)
		counted = listing.Packets()
	})
	return listing, err
}

func (j *job) span(t plan.Task) string {
	return media.FormatTime(j.Plan.At(t.First)) + " to " + media.FormatTime(j.Plan.At(t.First+t.Frames))
}

// commandsOn is the job's commands for the device of a slot.
func (j *job) commandsOn(slot int) ffmpeg.Job {
	commands := j.commands
	if commands.Codec.Hardware != "" {
		commands.Device = j.run.encoders.Device(slot)
	}
	return commands
}
