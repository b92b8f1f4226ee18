package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment"
	"headroom/internal/lab/experiment/footage"
	"headroom/internal/lab/stats"
	"headroom/internal/machine/placement"
	"headroom/internal/machine/pool"
	"headroom/internal/video/codec"
)

// Setting is a codec at a preset, or at the defaults if that is empty, with the CRFs to try it at.
type Setting struct {
	Codec  *codec.Codec
	Preset string
	CRFs   []float64
}

// plainArgs are what a user of ffmpeg would type: the codec, the preset and the CRF.
func (s Setting) plainArgs(crf float64) []string {
	preset := "-preset"
	if s.Codec == codec.VP9 {
		preset = "-cpu-used"
	}
	args := append([]string{"-c:v", s.Codec.Encoder}, s.Codec.RateArgs(codec.Rate{CRF: &crf})...)
	if s.Preset == "" { // where both programs write what every player shows
		return append(args, "-pix_fmt", "yuv420p")
	}
	return append(args, preset, s.Preset)
}

// streams has ffmpeg do Headroom's work: every frame once, at an even size, and every audio track.
func (b *Bench) streams(source footage.Facts) []string {
	args := []string{"-map", "0:" + strconv.Itoa(source.Source.Video.Stream), "-map", "0:a?", "-c:a", b.Audio, "-fps_mode", "passthrough"}
	if v := source.Source.Video; v.PixelFormat.Chroma() != 444 && (v.Width%2 != 0 || v.Height%2 != 0) {
		args = append(args, "-vf", fmt.Sprintf("scale=%d:%d", v.Width&^1, v.Height&^1))
	}
	return args
}

// plain is one ffmpeg, with its own threads, on all the CPUs.
func (b *Bench) plain(source footage.Facts, path string, s Setting, crf float64, output string) experiment.Arm {
	return b.inTurn(b.plainCommand(source, path, s, crf, output))
}

func (b *Bench) plainCommand(source footage.Facts, path string, s Setting, crf float64, output string) ffmpeg.Command {
	return b.FFmpeg(slices.Concat([]string{"-i", "file:" + path}, b.streams(source), s.plainArgs(crf), []string{"file:" + output})...)
}

// inTurn runs commands one after another, each on all the CPUs. They go through a pool only so that, as
// root, they are denied real-time priority as the other arms are.
func (b *Bench) inTurn(commands ...ffmpeg.Command) experiment.Arm {
	return func(ctx context.Context, turn *experiment.Turn) error {
		var tasks []pool.Task
		for _, command := range commands {
			tasks = append(tasks, pool.Task{Run: func(ctx context.Context, w *pool.Worker) error { return command.Run(ctx, turn.On(w), nil) }})
		}
		whole := placement.Shape{Workers: 1, Threads: b.Host.Supply().Allowed.Size(), Forced: true}
		return pool.On(b.Host.Layout(whole, nil).Slots()...).Submit(ctx, tasks).Wait()
	}
}

// ceiling is one pinned encode for each CPU, tuned as Headroom's are, of an equal part of the source each.
// Nothing is planned, joined or checked. It records the mean of their times. A variant departs from the tuning.
func (b *Bench) ceiling(source footage.Facts, path string, s Setting, crf float64, v Variant, mean *float64) experiment.Arm {
	return func(ctx context.Context, turn *experiment.Turn) error {
		shape := placement.Shape{Workers: b.Host.Supply().CPUs(), Threads: 1}
		frames, video := source.Index.Frames, source.Source.Video
		seconds := make([]float64, shape.Workers)
		var tasks []pool.Task
		for i := range shape.Workers {
			first, end := i*len(frames)/shape.Workers, (i+1)*len(frames)/shape.Workers
			start := video.TimeBase.Duration(frames[first].PTS) - source.Source.Start
			command := b.FFmpeg(slices.Concat(
				[]string{"-filter_threads", "1", "-threads", "1", "-ss", fmt.Sprintf("%.6f", start.Seconds()), "-i", "file:" + path},
				b.streams(source), []string{"-frames:v", strconv.Itoa(end - first)},
				ffmpeg.WorkerArgs(s.Codec, s.Codec.Args(codec.Settings{Preset: s.Preset, Threads: 1, Borrows: v.borrows, Params: v.params})),
				s.Codec.RateArgs(codec.Rate{CRF: &crf}),
				[]string{"file:" + b.Output(fmt.Sprintf("ceiling%s-%d", v.file(), i))})...)
			if !v.usualHeap {
				command.Env = ffmpeg.WorkerEnv()
			}
			tasks = append(tasks, pool.Task{Run: func(ctx context.Context, w *pool.Worker) error {
				err := command.Run(ctx, turn.On(w), nil)
				seconds[i] = turn.Used().Seconds()
				return err
			}})
		}
		err := pool.On(b.Host.Layout(shape, nil).Slots()...).Submit(ctx, tasks).Wait()
		*mean = stats.Mean(seconds).Estimate
		return err
	}
}

// Usage is what Headroom reports that a run cost.
type Usage struct {
	OwnCPU    float64 `json:"own_cpu_seconds"`
	FFmpegCPU float64 `json:"ffmpeg_cpu_seconds"`
	OwnPeak   int64   `json:"own_peak_bytes"`
}

// headroom is the whole program, from its start to its exit, as a user runs it.
func (b *Bench) headroom(path string, s Setting, output string, usage *Usage, flags ...string) experiment.Arm {
	return b.reporting(path, s, output, &struct {
		Usage *Usage `json:"usage"`
	}{usage}, flags...)
}

// reporting is headroom for an arm that reads more of the JSON document.
func (b *Bench) reporting(path string, s Setting, output string, document any, flags ...string) experiment.Arm {
	work := output + ".work"
	command := ffmpeg.Command{Program: b.Headroom, Args: slices.Concat([]string{
		"encode", "--work-dir", work, "--json", "--quiet", "--overwrite", "--ffmpeg", b.Tool.FFmpeg, "--audio-codec", b.Audio,
		"--codec", s.Codec.Name, "--preset", s.Preset, "--output", output}, flags, []string{"--", path})}
	return func(ctx context.Context, turn *experiment.Turn) error {
		// The chunks of an interrupted run would be reused, and make this one look fast.
		if err := os.RemoveAll(work); err != nil {
			return err
		}
		defer os.RemoveAll(work)
		var report bytes.Buffer
		if err := command.Run(ctx, turn.On(ffmpeg.Anywhere), &report); err != nil {
			return err
		}
		return json.Unmarshal(report.Bytes(), document)
	}
}
