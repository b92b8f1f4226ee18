package ffmpeg

import (
	"cmp"
	"context"

	"headroom/internal/video/media"
	"headroom/internal/video/plan"
)

// Glance is what a file's header says of its video.
type Glance struct {
	Codec string
	Video media.Video
	// Encoder is the stream's tag of that name.
	Encoder string
	// CutShort is told only for a file with a stamp of Headroom's.
	CutShort bool

	header *header
}

// Glance reads a file's header only.
func (t Tool) Glance(ctx context.Context, path string) (Glance, error) {
	h, err := t.readHeader(ctx, path)
	if err != nil {
		return Glance{}, err
	}
	main, err := h.video(nil, func(probeStream) bool { return true })
	if err != nil {
		return Glance{}, err
	}
	seen := Glance{Codec: main.Codec, Video: main.video(), Encoder: cmp.Or(main.Tags["encoder"], main.Tags["ENCODER"]), header: h}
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
