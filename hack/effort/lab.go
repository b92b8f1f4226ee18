package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/video/codec"
)

// lab runs the trials of one encoder, and keeps their outcomes in a file so that none runs twice.
type lab struct {
	codec   *codec.Codec
	version string
	clips   []clip
	startup time.Duration
	done    map[trial]outcome
	journal *os.File
}

func openLab(ctx context.Context, c *codec.Codec, clips []clip) (*lab, error) {
	l := &lab{codec: c, clips: clips, done: map[trial]outcome{}, startup: time.Hour}
	for _, clip := range clips {
		if err := clip.prepare(ctx); err != nil {
			return nil, err
		}
	}
	build, err := (&ffmpeg.Tool{FFmpeg: *encoder}).Try(ctx, c, "")
	if err != nil {
		return nil, err
	}
	l.version = build.Library
	for range 3 {
		took, err := cpuTime(ctx, *encoder, "-i", clips[0].path(), "-f", "null", "-")
		if err != nil {
			return nil, err
		}
		l.startup = min(l.startup, took)
	}
	l.journal, err = os.OpenFile(filepath.Join(*dir, c.Name+"-"+l.version+".jsonl"), os.O_CREATE|os.O_APPEND|os.O_RDWR, 0o666)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(l.journal); ; {
		var o outcome
		if err := decoder.Decode(&o); errors.Is(err, io.EOF) {
			return l, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", l.journal.Name(), err)
		}
		l.done[o.Trial] = o
	}
}

// run makes the trials of some settings that are not yet done. A machine's speed drifts by more than most
// changes gain, so they run at once, sharing the CPUs with an anchor whose time is known.
func (l *lab) run(ctx context.Context, crf float64, anchor setting, settings []setting) error {
	for _, c := range l.clips {
		todo := slices.DeleteFunc(slices.Clone(settings), func(s setting) bool {
			_, done := l.done[trial{c.name, s, crf}]
			return done && !*again
		})
		for batch := range slices.Chunk(todo, 12) {
			if err := l.runBatch(ctx, c, crf, anchor, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lab) runBatch(ctx context.Context, c clip, crf float64, anchor setting, batch []setting) error {
	scratch, err := os.MkdirTemp("", "effort")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	batch = append([]setting{anchor}, slices.DeleteFunc(slices.Clone(batch), func(s setting) bool { return s == anchor })...)
	output := func(i int) string { return filepath.Join(scratch, strconv.Itoa(i)) }
	times := make([]time.Duration, len(batch))
	var encodes, scores errgroup.Group
	for i, s := range batch {
		encodes.Go(func() (err error) {
			times[i], err = l.encode(ctx, c, trial{c.name, s, crf}, output(i))
			return err
		})
	}
	if err := encodes.Wait(); err != nil {
		return err
	}
	unit := 1.0
	if anchor != "" {
		unit = l.done[trial{c.name, anchor, crf}].Time
	}
	outcomes := make([]outcome, len(batch))
	scores.SetLimit(4)
	for i, s := range batch {
		t := trial{c.name, s, crf}
		o, scored := l.done[t]
		o.Trial, o.Time = t, unit*float64(times[i])/float64(times[0])
		if outcomes[i] = o; !scored {
			scores.Go(func() error { return outcomes[i].measure(ctx, c, output(i)) })
		}
	}
	if err := scores.Wait(); err != nil {
		return err
	}
	for _, o := range outcomes {
		l.done[o.Trial] = o
		if err := json.NewEncoder(l.journal).Encode(o); err != nil {
			return err
		}
	}
	return nil
}
