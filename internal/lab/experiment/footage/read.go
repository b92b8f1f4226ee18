package footage

import (
	"context"
	"fmt"
	"time"

	"headroom/internal/encode/ffmpeg"
)

// Facts are what a file's packets tell of its video.
type Facts struct {
	*ffmpeg.Probed
	Bytes  int64
	Length time.Duration
}

// Read decodes a video only where its packets cannot be trusted.
func Read(ctx context.Context, tool ffmpeg.Tool, path string) (Facts, error) {
	probed, err := tool.Probe(ctx, path)
	if err != nil {
		return Facts{}, fmt.Errorf("%s: %w", path, err)
	}
	f := Facts{Probed: probed}
	for _, frame := range probed.Index.Frames { // those that decoding lists have no size
		f.Bytes += int64(frame.Size)
	}
	if probed.Index.Doubt != "" {
		if err := tool.Reindex(ctx, path, probed); err != nil {
			return Facts{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	frames := probed.Index.Frames
	if len(frames) == 0 {
		return f, fmt.Errorf("%s: its video has no frames", path)
	}
	f.Length = probed.Source.Video.TimeBase.Duration(frames[len(frames)-1].PTS + probed.Index.LastHold() - frames[0].PTS)
	return f, nil
}
