package transcode

import (
	"context"

	"headroom/internal/video/loss"
)

// review tells what the receipts show: the chunks' scores, and the losses that show only in a track's cues or samples.
func (j *job) review(context.Context) error {
	j.reportQuality()
	var losses []loss.Loss
	for i := range j.tracks {
		losses = append(losses, j.trackLosses(i)...)
	}
	return j.warn(losses...)
}

// reportQuality gathers the scores from the receipts.
func (j *job) reportQuality() {
	quality := target(j.Plan.Tasks[0].Rates)
	if quality == nil {
		return
	}
	j.Quality = &Quality{Target: *quality}
	for i, task := range j.Plan.Tasks {
		for n, scored := range j.chunks[i].receipt.Scores {
			if n < len(task.Rates) && task.Rates[n].Quality != nil {
				j.Quality.Chunks = append(j.Quality.Chunks, ChunkQuality{task.First, task.Frames, j.Plan.Renditions[n].Name, scored})
			}
		}
	}
	if under, _ := j.Quality.Count(); under > 0 {
		why := "the encoder gets no nearer with this picture"
		if j.Plan.Tasks[0].Rates[0].MaxBitrate > 0 {
			why = "a higher cap on the bitrate may let them"
		}
		j.note("%d of %d chunks do not reach %s; %s", under, len(j.Quality.Chunks), quality, why)
	}
}
