package transcode

import (
	"context"
	"fmt"
	"slices"

	"headroom/internal/machine/pool"
	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
)

// The most times that a chunk's probe is encoded to meet a quality, and that the whole chunk is.
const mostProbes, mostEncodes = 3, 4

// Quality is how a target was met.
type Quality struct {
	Target codec.Quality
	Chunks []ChunkQuality
}

// ChunkQuality is one rendition of one chunk.
type ChunkQuality struct {
	First, Frames int
	// Rendition is empty unless there is a ladder.
	Rendition string
	codec.Scored
}

// Count is the number of chunks that are under the target's range, and that are over it.
func (q *Quality) Count() (under, over int) {
	low, high := q.Target.Range()
	for _, c := range q.Chunks {
		if c.Score < low {
			under++
		} else if c.Score > high {
			over++
		}
	}
	return under, over
}

// target is the quality that any of some rates asks for.
func target(rates []codec.Rate) *codec.Quality {
	if at := slices.IndexFunc(rates, func(r codec.Rate) bool { return r.Quality != nil }); at >= 0 {
		return rates[at].Quality
	}
	return nil
}

// checkMetric says if a quality, which may be nil, cannot be measured.
func (j *job) checkMetric(ctx context.Context, quality *codec.Quality) error {
	if quality == nil {
		return nil
	}
	return j.run.tool.RequireMetric(ctx, quality.Named().Metric)
}

// learns reports whether there is a quality to meet, in so many chunks that some can go first.
func (j *job) learns() bool { return target(j.Plan.Tasks[0].Rates) != nil && j.Plan.Teachers() > 0 }

// learnAndEncode encodes a few chunks from all over the video, and then starts the searches of the rest from what those came to.
// They learn from those few alone, so that no CRF hangs on which chunk finished first.
func (j *job) learnAndEncode(ctx context.Context) error {
	for i := range j.chunks {
		j.chunks[i].later = true
	}
	for n, count := 0, j.Plan.Teachers(); n < count; n++ {
		j.chunks[(2*n+1)*len(j.chunks)/(2*count)].later = false
	}
	if err := j.makePieces(ctx); err != nil {
		return err
	}
	for i := range j.chunks {
		c := &j.chunks[i]
		probed := append(slices.Clone(c.receipt.Probed), make([]float64, len(c.rates))...)
		for n, rate := range c.rates {
			if !c.later && rate.Quality != nil && n < len(c.receipt.Scores) {
				j.lessons[n].Learn(*rate.Quality, c.receipt.Scores[n], probed[n])
			}
		}
		c.later = false
	}
	return j.makePieces(ctx)
}

// encodeAtRates is encodeTask for rates that may be qualities to meet. All renditions look for their CRFs in the same encodes.
func (j *job) encodeAtRates(ctx context.Context, w *pool.Worker, task plan.Task, rates []codec.Rate, key string) (made encoded, err error) {
	quality := target(rates)
	if quality == nil {
		return j.encodeTask(ctx, w, task, rates, key, j.meter)
	}
	searches, rates := map[int]*plan.Search{}, slices.Clone(rates)
	for i, rate := range rates {
		if rate.Quality != nil {
			searches[i] = plan.NewSearch(j.commands.Codec, *quality, j.lessons[i])
		}
	}
	// try encodes at the CRFs that the searches have come to, and reports whether judge is content with every score.
	try := func(task plan.Task, meter *meter, judge func(*plan.Search, float64) bool) (content bool, err error) {
		for i, search := range searches {
			rates[i].CRF = new(search.CRF)
		}
		if made, err = j.encodeTask(ctx, w, task, rates, key, meter); err != nil {
			return false, err
		}
		var scores []float64
		what := "scoring " + j.span(task)
		if err := j.persist(ctx, w, what, func() (err error) {
			scores, err = j.commands.Score(ctx, w, task, made.seek, quality.Metric, j.draftPath(key))
			return err
		}); err != nil {
			return false, fmt.Errorf("%s: %w", what, err)
		}
		content, made.scores = true, make([]codec.Scored, len(scores))
		for i, search := range searches {
			made.scores[i] = codec.Scored{CRF: search.CRF, Score: scores[i]}
			content = judge(search, scores[i]) && content
		}
		return content, nil
	}
	for n, near := 0, task.Probe == nil; n < mostProbes && !near; n++ {
		if near, err = try(*task.Probe, nil, (*plan.Search).Probed); err != nil {
			return made, err
		}
	}
	tries, probed := mostEncodes+mostProbes-1, []float64(nil)
	if task.Probe != nil {
		tries, probed = mostEncodes, make([]float64, len(rates))
		for i, search := range searches {
			probed[i] = search.Widen()
		}
	}
	// Only the first counts towards the progress, which would otherwise run backwards.
	for meter, settled := j.meter, false; tries > 0 && !settled && err == nil; meter, tries = nil, tries-1 {
		settled, err = try(task, meter, (*plan.Search).Encoded)
	}
	made.probed = probed
	return made, err
}
