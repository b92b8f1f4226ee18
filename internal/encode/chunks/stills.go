package chunks

import (
	"context"
	"slices"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/storage/store"
	"headroom/internal/video/plan"
)

// stillsOf lists the stills that come with a task's chunk. A probe or an estimate has none.
func (e Encoder) stillsOf(task plan.Task) (all []plan.Stills) {
	isChunk := slices.ContainsFunc(e.Tasks, func(t plan.Task) bool { return t.First == task.First && t.Frames == task.Frames })
	if !isChunk || task.Estimate || e.Samples != nil || e.Job.Recipe.Video.Copies() {
		return nil
	}
	for _, s := range e.Stills() {
		if s = s.In(task); len(s.Frames) > 0 {
			all = append(all, s)
		}
	}
	return all
}

// withStills has the command that decodes a task write its stills too.
func (e Encoder) withStills(command ffmpeg.Command, task plan.Task) ffmpeg.Command {
	for _, s := range e.stillsOf(task) {
		command = e.FFmpeg.WithStills(command, s, e.Dir.DraftOf(e.StillsKey(task, s)))
	}
	return e.FFmpeg.InOneGraph(command)
}

// storeStills comes before the chunk is stored, so that they are there wherever that is. Any that are not whole are decoded later.
func (e Encoder) storeStills(ctx context.Context, task plan.Task) error {
	for _, s := range e.stillsOf(task) {
		key := e.StillsKey(task, s)
		if jpegs, _ := ffmpeg.ReadStills(e.Dir.DraftOf(key)); len(jpegs) != len(s.Frames) {
			e.Dir.Drop(key) // an earlier try may have been decoded from a false keyframe
		} else if err := e.Dir.Store(ctx, key, new(store.Receipt)); err != nil {
			return err
		}
	}
	return nil
}

// StoredStills gives, by frame, the JPEGs of those stills that came with the chunks.
func (e Encoder) StoredStills(ctx context.Context, all plan.Stills) (map[int][]byte, error) {
	found := map[int][]byte{}
	for _, task := range e.Tasks {
		s := all.In(task)
		if len(s.Frames) == 0 {
			continue
		}
		key := e.StillsKey(task, s)
		if shared := e.Dir.Shared; shared != nil {
			if err := shared.Pull(ctx, e.Dir.Dir, key); err != nil {
				return nil, err
			}
		}
		if _, whole := e.Dir.Receipt(key); !whole {
			continue
		}
		jpegs, err := ffmpeg.ReadStills(e.Dir.Path(key))
		if err != nil {
			return nil, err
		}
		for i, jpeg := range jpegs[:min(len(jpegs), len(s.Frames))] {
			found[s.Frames[i]] = jpeg
		}
	}
	return found, nil
}
