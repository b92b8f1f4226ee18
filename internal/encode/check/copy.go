package check

import (
	"context"
	"errors"
	"fmt"

	"headroom/internal/encode/verify"
)

// samePSNR is the score of frames that do not differ.
const samePSNR = 100

// checkCopy holds a copy against what only a copy keeps of its source. Where the source's frames had to be listed by decoding them,
// its packets may mislead as the source's did, so it lists them in the same way.
func (c Checker) checkCopy(ctx context.Context, out *verify.File) error {
	switch got, want := out.Source.Video, c.Source.Video; {
	case got.Codec != want.Codec:
		return fmt.Errorf("its video is %s, not %s", got.Codec, want.Codec)
	case got.Turned != want.Turned || got.Reversed != want.Reversed:
		return errors.New("its video is not rotated as the source's is")
	case c.Decoded && !c.CopiesRange():
		return out.Recount(ctx, c.FFmpeg.Tool)
	}
	return nil
}
