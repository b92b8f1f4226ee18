package transcode

import (
	"context"

	"headroom/internal/video/codec"
)

// describe lists the commands that the job would run. One whose clock must be mended first has no plan, and that command alone.
// Of one with estimates it lists those, since the rates follow from them.
func (j *job) describe(context.Context) error {
	if j.Plan == nil {
		return nil
	}
	for _, track := range j.Plan.Tracks {
		if track.Apart() {
			j.Commands = append(j.Commands, j.commands.Track(track, j.draftPath(j.Plan.TrackKey(track))))
		}
	}
	for _, i := range j.Plan.Schedule() {
		key := j.chunkKey(i)
		if _, stored := j.store.Receipt(key); stored {
			j.Reused++
		} else if j.commands.UsesProgram() {
			pipeline := j.commands.Pipeline(j.Plan.Tasks[i], j.chunks[i].rates[0], 0, j.streamPath(key), j.sumsPath(key))
			j.Commands = append(j.Commands, pipeline.Decoder, pipeline.Encoder)
		} else {
			task, commands := j.Plan.Tasks[i], j.commandsOn(0)
			task.Estimate = j.chunks[i].estimating
			for _, pass := range j.Plan.Passes(commands.Codec, task, j.chunks[i].rates) {
				commands.Pass = codec.Pass{Kind: pass.Kind, Stats: j.statsPath(task, 0)}
				j.Commands = append(j.Commands, commands.Chunk(task, pass.Rates, 0, j.draftPath(key), j.sumsPath(key)))
			}
		}
	}
	j.Commands = append(j.Commands, j.joinCommand())
	return nil
}
