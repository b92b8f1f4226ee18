// Package encoder settles what encodes a source: the codec's usual library or a device, once a trial has shown that it works.
package encoder

import (
	"context"
	"sync"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/machine/placement"
	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
	"headroom/internal/video/media"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
)

// Chooser chooses for the sources of one recipe, and tries nothing twice. Any goroutine may use it.
type Chooser struct {
	tool   ffmpeg.Tool
	recipe recipe.Recipe

	mu     sync.Mutex
	trials map[*codec.Codec]func() (ffmpeg.Build, error)

	hardware hardware
	proofs   *Proofs
}

// NewChooser starts no process.
func NewChooser(tool ffmpeg.Tool, r recipe.Recipe, proofs *Proofs) *Chooser {
	return &Chooser{
		tool: tool, recipe: r, trials: map[*codec.Codec]func() (ffmpeg.Build, error){}, hardware: hardware{choices: map[need]choice{}}, proofs: proofs,
	}
}

// Choice is an encoder that works.
type Choice struct {
	Codec *codec.Codec
	Build ffmpeg.Build
	// Devices are those that encode, if any. The worker of slot i feeds device i modulo their number.
	Devices []placement.Accelerator
	// Why is what to tell the user of it, if anything.
	Why string
}

// Encoder is the choice as a plan records it.
func (c Choice) Encoder() plan.Encoder {
	return plan.Encoder{Codec: c.Codec.Name, FFmpeg: c.Build.Version, Library: c.Build.Library, Named: c.Codec.Named, Hardware: c.Codec.Hardware}
}

// Choose gives the encoder of a codec for a source, on a device if the recipe asks for one.
func (e *Chooser) Choose(ctx context.Context, c *codec.Codec, container *recipe.Container, source media.Video) (Choice, error) {
	chosen := choice{codec: c}
	if e.recipe.Video.Hardware != "" {
		if chosen = e.onHardware(ctx, c, container, source); chosen.err != nil {
			return Choice{}, diag.Wrap(diag.FFmpegUnusable, chosen.err)
		}
	}
	build, err := e.trial(ctx, chosen.codec)()
	return Choice{chosen.codec, build, chosen.devices, chosen.why}, diag.Wrap(diag.FFmpegUnusable, err)
}

// Foresee starts the trial of a codec that Choose is likely to be asked about, so that it runs while the source is read.
func (e *Chooser) Foresee(ctx context.Context, c *codec.Codec) { e.trial(ctx, c) }

// trial starts that of an encoder, unless that has been done. The function returned waits for it.
func (e *Chooser) trial(ctx context.Context, c *codec.Codec) func() (ffmpeg.Build, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.trials[c] == nil {
		params := e.recipe.Video.Params
		try := func() (ffmpeg.Build, error) { return e.tool.Try(ctx, c, params) }
		e.trials[c] = sync.OnceValues(func() (ffmpeg.Build, error) {
			return e.proofs.once(try, c.Name, c.Encoder, c.Hardware, c.Named, params)
		})
		go e.trials[c]() //nolint:errcheck // whoever needs the result asks again
	}
	return e.trials[c]
}
