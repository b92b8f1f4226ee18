package ffmpeg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"headroom/internal/video/media"
)

var errTranslucent = errors.New("a pixel is not opaque")

// opacity takes alpha samples until one is not opaque.
type opacity struct{ translucent bool }

func (o *opacity) Write(samples []byte) (int, error) {
	if o.translucent = o.translucent || bytes.Count(samples, []byte{255}) < len(samples); o.translucent {
		return 0, errTranslucent
	}
	return len(samples), nil
}

// ReadAlpha looks for a pixel that is not opaque, where the pixel format says little: a palette may hold a transparency
// or not, and the decoders of GIF and of many screen recorders give an alpha channel in any case.
func (t Tool) ReadAlpha(ctx context.Context, path string, source *media.Source) error {
	v := &source.Video
	if f := v.PixelFormat; f != "pal8" && (!f.RGB() || !f.Alpha() || f.Depth() > 8) {
		return nil
	}
	var seen opacity
	err := t.ffmpeg(quiet, decodeAll, Input{path, *source}.decoder(), []string{"-map", "0:" + strconv.Itoa(v.Stream),
		"-vf", "format=rgba,alphaextract", "-fps_mode", "passthrough", "-enc_time_base", v.TimeBase.Fine().String(),
		"-f", "rawvideo", "pipe:1"}).Run(ctx, Anywhere, &seen)
	if err != nil && !seen.translucent {
		return fmt.Errorf("looking for a transparency: %w", err)
	}
	v.Opaque, v.Translucent = !seen.translucent, seen.translucent
	return nil
}
