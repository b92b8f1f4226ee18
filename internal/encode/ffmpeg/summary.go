package ffmpeg

import (
	"cmp"
	"context"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// Summary is what a file's header says of its video.
type Summary struct {
	Codec string
	Video media.Video
	// Encoder is the stream's tag of that name.
	Encoder string
	// CutShort is told only for a file with a stamp of Headroom's.
	CutShort bool

	header *header
}

// ProbeHeader reads a file's header only.
func (t Tool) ProbeHeader(ctx context.Context, path string) (Summary, error) {
	h, err := t.readHeader(ctx, path)
	if err != nil {
		return Summary{}, err
	}
	main, err := h.video(nil, func(probeStream) bool { return true })
	if err != nil {
		return Summary{}, err
	}
	seen := Summary{Codec: main.Codec, Video: main.video(), Encoder: cmp.Or(main.Tags["encoder"], main.Tags["ENCODER"]), header: h}
	if plan.IsStamp(seen.Encoder) {
		file, size, done, err := t.open(ctx, path)
		if err != nil {
			return seen, err
		}
		seen.CutShort = cutShort(file, size)
		return seen, done()
	}
	return seen, nil
}
