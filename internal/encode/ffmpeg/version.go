package ffmpeg

import (
	"context"

	"headroom/internal/video/codec"
)

// lavf61 is the version of libavformat in ffmpeg 6.1.
const lavf61 = 6016

// RequireVersion says if ffmpeg is too old, or is none, for work that needs no encoder.
func (t Tool) RequireVersion(ctx context.Context) error {
	if build, err := t.Try(ctx, codec.H264, ""); build.lavf < lavf51 {
		return err
	}
	return nil
}
