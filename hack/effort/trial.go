package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"headroom/hack/score"
	"headroom/internal/video/codec"
)

// trial is one encode of one clip.
type trial struct {
	Clip    string  `json:"clip"`
	Setting setting `json:"setting"`
	CRF     float64 `json:"crf"`
}

// outcome is what a trial gave. Time is its CPU time over that of ffmpeg's defaults at the same CRF.
type outcome struct {
	Trial trial   `json:"trial"`
	Time  float64 `json:"time"`
	score.Scores
}

// cpuTime runs ffmpeg, and returns the CPU time that it took.
func cpuTime(ctx context.Context, program string, args ...string) (time.Duration, error) {
	command := exec.CommandContext(ctx, program, append([]string{"-hide_banner", "-nostdin", "-nostats", "-y"}, args...)...)
	log, err := command.CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%v: %w: %s", command.Args, err, log)
	}
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime(), nil
}

// encode writes a bare bitstream on one thread, and returns the CPU time beyond ffmpeg's own start.
func (l *lab) encode(ctx context.Context, c clip, t trial, output string) (total time.Duration, err error) {
	tuning := t.Setting.tuning()
	format := map[string]string{"h264": "h264", "hevc": "hevc", "av1": "ivf", "vp9": "ivf"}[l.codec.Name]
	stats, passes := output+".stats", []codec.PassKind{codec.OnePass}
	if tuning.TwoPass {
		passes = []codec.PassKind{codec.FirstPass, codec.SecondPass}
	}
	if err := os.Mkdir(stats, 0o777); err != nil {
		return 0, err
	}
	for _, kind := range passes {
		pass := codec.Pass{Kind: kind, Stats: stats}
		if kind == codec.SecondPass && tuning.Moving != "" {
			log, _ := os.ReadFile(stats + "/log-0.log") // InMotion tells of one that is not there
			if moves, err := codec.InMotion(log, c.frames); err != nil {
				return 0, err
			} else if moves {
				pass.Moving = tuning.Moving
			}
		}
		own := l.codec.Args(tuning.Under(codec.Settings{Threads: 1, Version: l.version}))
		args := slices.Concat([]string{"-i", c.path()}, l.codec.PassArgs(own, pass),
			l.codec.RateArgs(l.codec.Shifted(codec.Rate{CRF: &t.CRF}, pass.Shift(tuning.Shift))), []string{"-f", format, output})
		took, err := cpuTime(ctx, cmp.Or(t.Setting.pairs()["ffmpeg"], *encoder), args...)
		if err != nil {
			return 0, err
		}
		total += took - l.startup
	}
	return total, nil
}

func (o *outcome) measure(ctx context.Context, c clip, output string) error {
	file, err := os.Stat(output)
	if err != nil {
		return err
	}
	o.Scores, err = score.Measure(ctx, *scorer, score.NEG, output, c.path(), c.frames)
	o.Bytes = float64(file.Size())
	return err
}
