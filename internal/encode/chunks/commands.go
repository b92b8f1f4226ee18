package chunks

import (
	"headroom/internal/encode/ffmpeg"
	"headroom/internal/video/codec"
)

// Commands lists those that Encode would start with, in their order, and counts the chunks that are stored.
// Of a plan with estimates it lists those, since the rates follow from them.
func (e Encoder) Commands() (all []ffmpeg.Command, stored int) {
	for _, track := range e.Tracks {
		if track.Apart() {
			all = append(all, e.FFmpeg.Track(track, e.Dir.DraftOf(e.TrackKey(track))))
		}
	}
	keys := Unmade(e.Plan).Keys()
	for _, i := range e.Schedule() {
		a, task, commands := attempt{Encoder: e, key: keys[i]}, e.Tasks[i], e.commandsOn(0)
		if e.Copied(task) {
			continue
		} else if _, found := e.Dir.Receipt(a.key); found {
			stored++
			continue
		}
		switch {
		case e.Copy != nil:
			all = append(all, commands.End(task, task.Rates[0], 0, a.draft()))
		case commands.UsesProgram():
			pipeline := commands.Pipeline(task, task.Rates[0], 0, a.streamPath(), a.sumsPath())
			all = append(all, a.withStills(pipeline.Decoder, task), pipeline.Encoder)
		default:
			task.Estimate = e.Estimates
			for _, pass := range e.Passes(commands.Codec, task, task.Rates) {
				commands.Pass = codec.Pass{Kind: pass.Kind, Stats: a.statsPath(task, 0)}
				all = append(all, commands.Chunk(task, pass.Rates, 0, a.draft(), a.sumsPath()))
			}
			all[len(all)-1] = a.withStills(all[len(all)-1], task)
		}
	}
	if e.CopiesRange() {
		all = append(all, e.FFmpeg.Cut(e.Dir.Path(ffmpeg.CutKey)))
	}
	return all, stored
}
