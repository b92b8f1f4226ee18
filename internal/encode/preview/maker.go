package preview

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/encode/workdir"
	"headroom/internal/machine/pool"
	"headroom/internal/text/diag"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// Maker makes the previews of the video that a plan gives.
type Maker struct {
	FFmpeg ffmpeg.Job
	// Stored gives the stills that came with the chunks, if there were any. The rest are decoded, by the source's Index.
	Stored func(context.Context, plan.Stills) (map[int][]byte, error)
	Index  func() (*media.Index, error)
	Dir    *workdir.Dir
	Queue  *pool.Queue
	Notify diag.Notify

	Output, Stamp string
}

// Make gives the bytes of a kind's files, in the order of its Paths.
func (m Maker) Make(ctx context.Context, kind Kind) ([][]byte, error) {
	if kind == Poster {
		return m.poster(ctx)
	}
	return m.sprites(ctx)
}

// pictures gives a JPEG for each slot.
func (m Maker) pictures(ctx context.Context, slots []plan.Slot, small bool) (jpegs [][]byte, err error) {
	held := map[int][]byte{}
	if m.Stored != nil {
		if held, err = m.Stored(ctx, plan.StillsAt(slots, small)); err != nil {
			return nil, err
		}
	}
	isHeld := func(slot plan.Slot) bool { return held[slot.Frame] != nil }
	if slices.ContainsFunc(slots, func(slot plan.Slot) bool { return !isHeld(slot) }) {
		index, err := m.Index()
		if err != nil {
			return nil, err
		}
		for i, moved := range m.FFmpeg.Plan.AtKeyframes(slots, index) {
			if !isHeld(slots[i]) {
				slots[i] = moved
			}
		}
		if err := m.decode(ctx, plan.StillsAt(slices.DeleteFunc(slices.Clone(slots), isHeld), small), index, held); err != nil {
			return nil, err
		}
	}
	for _, slot := range slots {
		jpegs = append(jpegs, held[slot.Frame])
	}
	return jpegs, nil
}

// decode adds some stills to those that are held.
func (m Maker) decode(ctx context.Context, s plan.Stills, index *media.Index, held map[int][]byte) error {
	var mu sync.Mutex
	var tasks []pool.Task
	for _, d := range m.FFmpeg.Plan.Decodings(s, index, m.FFmpeg.SkipsFrames()) {
		tasks = append(tasks, pool.Task{Memory: m.FFmpeg.Plan.Memory, Run: func(ctx context.Context, on *pool.Worker) error {
			jpegs, err := m.run(ctx, on, d)
			mu.Lock()
			defer mu.Unlock()
			for i, jpeg := range jpegs {
				held[d.Frames[i]] = jpeg
			}
			return err
		}})
	}
	return m.Queue.Submit(ctx, tasks).Wait()
}

// run tries again with every frame, and from further back, where an index has named a false keyframe.
func (m Maker) run(ctx context.Context, on *pool.Worker, d plan.Decoding) (jpegs [][]byte, err error) {
	path := m.Dir.DraftOf(fmt.Sprintf("stills-%d.mjpg", d.Frames[0]))
	defer os.Remove(path)
	for seek := 0; seek <= len(d.Seeks) && ctx.Err() == nil; d.Keyframes = false {
		if err = m.FFmpeg.Stills(d, seek, path).Run(ctx, on, nil); err == nil {
			if jpegs, err = ffmpeg.ReadStills(path); len(jpegs) == len(d.Frames) {
				return jpegs, nil
			}
		}
		if !d.Keyframes {
			seek++
		}
	}
	err = cmp.Or(ctx.Err(), err, fmt.Errorf("ffmpeg gave %d frames of %d", len(jpegs), len(d.Frames)))
	return nil, workdir.BlameDisk(fmt.Errorf("decoding from %s: %w", media.FormatTime(m.FFmpeg.Plan.At(d.Frames[0])), err), m.Dir.Root())
}
