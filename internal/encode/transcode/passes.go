package transcode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/pool"
	"headroom/internal/storage/files"
	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
)

// runPasses writes the draft of a key in as many runs of the encoder as its rates and the effort need. A first pass is made once
// for all the rates that a task is tried at. Its statistics stay on this machine, so a resumed run, or another machine, makes it again.
func (j *job) runPasses(ctx context.Context, w *pool.Worker, task plan.Task, rates []codec.Rate, seek int, key string, meter *meter) (ffmpeg.Listing, error) {
	commands := j.commandsOn(w.Slot())
	commands.Pass.Stats = j.statsPath(task, seek)
	finished := func(kind codec.PassKind) string {
		return filepath.Join(commands.Pass.Stats, fmt.Sprint("finished-", kind))
	}
	run := func(kind codec.PassKind, rates []codec.Rate, shown bool) (listing ffmpeg.Listing, err error) {
		first, meter := kind == codec.Estimate || kind == codec.FirstPass, meter
		if commands.Pass.Kind = kind; first {
			if err := os.MkdirAll(commands.Pass.Stats, 0o777); err != nil {
				return listing, err
			}
		}
		if !shown {
			meter = nil
		}
		listing, err = j.follow(ctx, w, commands.Chunk(task, rates, seek, j.draftPath(key), j.sumsPath(key)), key, meter)
		if first && err == nil {
			err = os.WriteFile(finished(kind), nil, 0o666)
		}
		return listing, err
	}
	passes := j.Plan.Passes(j.commands.Codec, task, rates)
	if _, err := os.Stat(finished(passes[0].Kind)); len(passes) > 1 && err != nil {
		if _, err := run(passes[0].Kind, passes[0].Rates, false); err != nil {
			return ffmpeg.Listing{}, err
		}
	}
	last := passes[len(passes)-1]
	if moving := j.Plan.Renditions[0].Moving; moving != "" && last.Kind == codec.SecondPass {
		if moves, err := inMotion(commands.Pass.Stats, task.Frames); err != nil {
			return ffmpeg.Listing{}, err
		} else if moves {
			commands.Pass.Moving = moving
		}
	}
	listing, err := run(last.Kind, last.Rates, true)
	// A second pass refuses a bitrate that the frames' headers alone would take.
	if failure := new(ffmpeg.Error); last.Fallback != nil && errors.As(err, &failure) && failure.Cause == ffmpeg.Declined {
		meter.advance(-listing.Packets())
		return run(codec.OnePass, last.Fallback, true)
	}
	return listing, err
}

// inMotion goes by the top rendition. ffmpeg numbers the files of statistics by their streams, each version in its own way.
func inMotion(dir string, frames int) (bool, error) {
	names, err := fs.Glob(os.DirFS(dir), "*.log")
	if err != nil || len(names) == 0 {
		return false, plan.Mismatch("the first pass left no statistics")
	}
	stats, err := os.ReadFile(filepath.Join(dir, names[0]))
	if err != nil {
		return false, err
	}
	moves, err := codec.InMotion(stats, frames)
	if err != nil {
		return false, plan.Mismatch(err.Error())
	}
	return moves, nil
}

// statsPath names where decoding starts, since a false keyframe gives other pictures.
func (j *job) statsPath(task plan.Task, seek int) string {
	from := "start"
	if seek < len(task.Seeks) {
		from = fmt.Sprint(task.Seeks[seek].Microseconds())
	}
	return files.Absolute(j.draftPath(fmt.Sprintf("%s.%s.stats", j.Plan.ChunkKey(task, make([]codec.Rate, len(task.Rates))), from)))
}
