package ffmpeg

import (
	"context"

	"headroom/internal/codec"
)

// lavf61 is the version of libavformat in ffmpeg 6.1.
const lavf61 = 6016

// ReadsHDR reports whether ffmpeg finds the HDR10 metadata in the frames of a codec. It learnt H.264's in 6.1.
func (t Tool) ReadsHDR(ctx context.Context, name string) bool {
	if name != codec.H264.Name {
		return true
	}
	build, _ := t.Try(ctx, codec.H264, "") // the version is there even if the encoder is not
	return build.lavf >= lavf61
}

// RequireVersion says if ffmpeg is too old, or is none, for work that needs no encoder.
func (t Tool) RequireVersion(ctx context.Context) error {
	if build, err := t.Try(ctx, codec.H264, ""); build.lavf < lavf51 {
		return err
	}
	return nil
}
