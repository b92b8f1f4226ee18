package ffmpeg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"headroom/internal/video/codec"
	"headroom/internal/video/media"
)

// deviceEnv has NVIDIA's driver number its devices by their PCI addresses, as sysfs lists them, and not by their speed.
const deviceEnv = "CUDA_DEVICE_ORDER=PCI_BUS_ID"

// Prove encodes one frame on a device, with the options that the chunks will have. That an encoder is in
// ffmpeg's list says nothing of the driver, the chip, or the right to open it.
func (t Tool) Prove(ctx context.Context, c *codec.Codec, device string, size media.Size, settings codec.Settings, rate codec.Rate) error {
	ctx, cancel := context.WithTimeoutCause(ctx, min(t.StallTimeout, 30*time.Second), errors.New("its driver does not answer"))
	defer cancel()
	global, own := c.DeviceArgs(device)
	command := t.ffmpeg(quiet, global, []string{"-filter_complex", fmt.Sprintf("color=s=%dx%d,%s", size.Width, size.Height, c.Upload(settings.PixelFormat)), "-frames:v", "1"},
		slices.Concat(c.RateArgs(rate), withHeaderApart(c.Args(settings)), own), []string{"-f", "framecrc", "pipe:1"})
	command.Env = []string{deviceEnv}
	var listing Listing
	err := command.Run(ctx, Anywhere, &listing)
	switch failure := new(Error); {
	case err != nil && t.lacks(ctx, c.Encoder):
		return noEncoderError(fmt.Sprintf("%s has no %s encoder", t.FFmpeg, c.Encoder))
	case errors.As(err, &failure):
		cause, _, _ := strings.Cut(failure.Words, "; ")
		return errors.New(cause)
	case err == nil && listing.Packets() != 1:
		return errors.New("it gave no frame")
	}
	return err
}
