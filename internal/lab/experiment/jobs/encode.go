package jobs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/lab/experiment/footage"
	"headroom/internal/lab/experiment/record"
	"headroom/internal/lab/experiment/study"
	"headroom/internal/machine/pool"
	"headroom/internal/storage/files"
)

// Frames counts those of a source.
func Frames(ctx context.Context, path string) (int, error) {
	tool, err := ffmpeg.Find("")
	if err != nil {
		return 0, err
	}
	facts, err := footage.Read(ctx, tool, path)
	if err != nil {
		return 0, fmt.Errorf("%w; for raw video, give its number of frames as encode.frames", err)
	}
	return len(facts.Index.Frames), nil
}

// copies says that many sources are wanted and there is one, so each worker gets a copy of its own.
func (o Order) copies() bool { return o.Setting.Many && len(o.Encode.Sources) <= 1 }

func (t *Trial) readSources(ctx context.Context) (err error) {
	for _, source := range t.order.Sources {
		if t.order.Encode.Frames > 0 {
			t.machine.frames[source] = t.order.Encode.Frames
		} else if _, known := t.machine.frames[source]; !known {
			frames, err := Frames(ctx, source)
			if err != nil {
				return err
			}
			t.machine.frames[source] = frames
		}
	}
	for worker := 0; t.order.copies() && worker < t.order.Workers && err == nil; worker++ {
		_, err = files.Copy(t.order.Sources[0], t.copyFor(worker), true)
	}
	return err
}

func (t *Trial) copyFor(worker int) string {
	return t.file("source-%d%s", worker, filepath.Ext(t.order.Sources[0]))
}

// encode runs one job. Whatever it does outside the encoder's life counts as the worker's idle time, so it does little.
func (t *Trial) encode(ctx context.Context, w *pool.Worker, number int) {
	o, worker := t.order, w.Slot()
	source, output := o.Sources[number%len(o.Sources)], t.file("output-%d.%s", number, o.Encode.Container)
	job := record.Job{Worker: worker, Source: filepath.Base(source), Frames: t.machine.frames[source]}
	if o.copies() {
		source = t.copyFor(worker)
	}
	p := t.process(worker)
	t.mu.Lock()
	t.running[worker] = p
	t.mu.Unlock()
	if o.Setting.Discard {
		// A link keeps the extension, by which most encoders choose their format.
		p.err = os.Symlink(os.DevNull, output)
	}
	if p.err == nil {
		p.run(ctx, w, o.command(source, output))
	}
	if job.Usage = p.usage(); p.err != nil {
		job.Error = p.err.Error()
		t.stopping.CompareAndSwap(false, o.Endless)
	}
	t.pending.Go(func() { _ = os.Remove(output) })

	t.mu.Lock()
	if previous := t.ended[worker]; !previous.IsZero() {
		job.Waited = new(job.Start.Sub(previous).Seconds())
	}
	if o.Endless {
		job.Loaded = p.loaded(t.marks)
	}
	t.ended[worker], t.jobs = job.End, append(t.jobs, job)
	t.mu.Unlock()

	if interval := o.Setting.Poll; interval > 0 && (t.started.Load() < int64(len(o.Sources)) || o.Endless) {
		select {
		case <-time.After(interval - time.Since(t.start)%interval):
		case <-ctx.Done():
		}
	}
}

func (o Order) command(source, output string) ffmpeg.Command {
	values := o.Setting.Placeholders()
	values["input"], values["output"] = source, output
	if o.Encode.Command != nil {
		words := study.ExpandCommand(o.Encode.Command, values)
		return ffmpeg.Command{Program: words[0], Args: words[1:]}
	}
	self, _ := os.Executable()
	args := slices.Concat([]string{"encode", "--quiet", "--untuned", "--output", output}, o.Encode.Flags)
	if values["threads"] != "" {
		args = append(args, "--threads", values["threads"])
	}
	if o.Setting.Colocation == study.Protected {
		args = append(args, "--background")
	}
	return ffmpeg.Command{Program: self, Args: append(args, "--", source)}
}
