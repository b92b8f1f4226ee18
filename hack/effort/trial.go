package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"headroom/internal/codec"
	"headroom/internal/stats"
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
	Bytes float64 `json:"bytes"`
	Time  float64 `json:"time"`
	VMAF  float64 `json:"vmaf_neg"`
	Worst float64 `json:"worst_vmaf_neg"`
	SSIM  float64 `json:"ssim"`
	PSNR  float64 `json:"psnr"`
}

// cpuTime runs ffmpeg, and returns the CPU time that it took and its log.
func cpuTime(ctx context.Context, program string, args ...string) (time.Duration, []byte, error) {
	command := exec.CommandContext(ctx, program, append([]string{"-hide_banner", "-nostdin", "-nostats", "-y"}, args...)...)
	log, err := command.CombinedOutput()
	if err != nil {
		return 0, nil, fmt.Errorf("%v: %w: %s", command.Args, err, log)
	}
	return command.ProcessState.UserTime() + command.ProcessState.SystemTime(), log, nil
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
		own := l.codec.Args(tuning.Under(codec.Settings{Threads: 1, Version: l.version}))
		args := slices.Concat([]string{"-i", c.path()}, l.codec.PassArgs(own, codec.Pass{Kind: kind, Stats: stats}),
			l.codec.RateArgs(l.codec.Shifted(codec.Rate{CRF: &t.CRF}, tuning.Shift)), []string{"-f", format, output})
		took, _, err := cpuTime(ctx, cmp.Or(t.Setting.pairs()["ffmpeg"], *encoder), args...)
		if err != nil {
			return 0, err
		}
		total += took - l.startup
	}
	return total, nil
}

var means = regexp.MustCompile(`SSIM .* All:(\S+)|PSNR .* average:(\S+)`)

// score measures every frame: a subsample falls in step with the B-frames, and flatters some settings.
func score(ctx context.Context, c clip, output string, o *outcome) error {
	file, err := os.Stat(output)
	if err != nil {
		return err
	}
	o.Bytes = float64(file.Size())
	graph := "[0]settb=1,setpts=N[made];[1]settb=1,setpts=N,split=3[a][b][c];" +
		"[made][a]libvmaf=model=version=vmaf_v0.6.1neg:log_fmt=json:log_path=" + output + ".json[x];[x][b]ssim[y];[y][c]psnr"
	_, log, err := cpuTime(ctx, *scorer, "-threads", "1", "-i", output, "-i", c.path(), "-filter_complex_threads", "1", "-lavfi", graph, "-f", "null", "-")
	if err != nil {
		return err
	}
	for _, match := range means.FindAllSubmatch(log, -1) {
		if match[1] != nil {
			o.SSIM, _ = strconv.ParseFloat(string(match[1]), 64)
		} else {
			o.PSNR, _ = strconv.ParseFloat(string(match[2]), 64)
		}
	}
	text, err := os.ReadFile(output + ".json")
	if err != nil {
		return err
	}
	var vmaf struct {
		Frames []struct{ Metrics struct{ VMAF float64 } }
	}
	if err := json.Unmarshal(text, &vmaf); err != nil {
		return err
	}
	if len(vmaf.Frames) != c.frames || o.SSIM == 0 || o.PSNR == 0 {
		return fmt.Errorf("%s: %d of %d frames were scored: %s", c.name, len(vmaf.Frames), c.frames, log)
	}
	var scores []float64
	for _, frame := range vmaf.Frames {
		scores = append(scores, frame.Metrics.VMAF)
	}
	slices.Sort(scores)
	o.VMAF = stats.Mean(scores).Estimate
	o.Worst = stats.Mean(scores[:int(math.Ceil(float64(len(scores))/100))]).Estimate
	return nil
}
