package chunks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/pool"
	"headroom/internal/video/media"
)

// Frame is one of the source's, and the same one of a sample, as PNGs of one size.
type Frame struct {
	At             time.Duration
	Width, Height  int
	Source, Output []byte
}

// SampleFrame encodes the plan's one sample, and takes the plan's Frame from it.
func (e Encoder) SampleFrame(ctx context.Context) (Frame, error) {
	task, sides := e.Samples[0], e.Comparing(e.Frame)
	f := Frame{At: e.Lead() + e.At(e.Frame), Width: sides.Width, Height: sides.Height}
	e.Meter.Pass(task.Frames, 0, 1)
	err := e.run(ctx, []pool.Task{{Name: "sample", Memory: e.Memory, Run: func(ctx context.Context, on *pool.Worker) error {
		a := attempt{e, on, "sample.nut", e.Meter.Advance}
		made, err := a.encodeAtRates(ctx, task, task.Rates, Unmade(e.Plan).lessons)
		if err != nil {
			return err
		}
		if f.Source, err = image(ctx, on, e.FFmpeg.SourceFrame(task, made.seek, sides)); err == nil {
			f.Output, err = image(ctx, on, e.FFmpeg.EncodedFrame(a.draft(), e.Frame-task.First, sides))
		}
		if err != nil {
			return fmt.Errorf("decoding the frame at %s: %w", media.FormatTime(f.At), err)
		}
		return nil
	}}})
	return f, err
}

func image(ctx context.Context, on *pool.Worker, command ffmpeg.Command) ([]byte, error) {
	var png bytes.Buffer
	err := command.Run(ctx, on, &png)
	if err == nil && png.Len() == 0 {
		err = errors.New("ffmpeg gave no frame; choose another time")
	}
	return png.Bytes(), err
}
