package preview

import (
	"bytes"
	"context"
	"image/color"
	"image/jpeg"
	"math"

	"headroom/internal/text/diag"
	"headroom/internal/video/plan"
)

// leastDetail is more than black, a title card or the end of a fade has, and less than a dark scene between bars.
const leastDetail = 3

// detail is the entropy of a picture's brightness, in bits. A card has few levels, and a fade squeezes them into fewer.
func detail(picture []byte) (bits float64, _ error) {
	decoded, err := jpeg.Decode(bytes.NewReader(picture))
	if err != nil {
		return 0, err
	}
	var levels [256]float64
	size, samples := decoded.Bounds().Size(), 0.0
	step := 1 + max(size.X, size.Y)/256
	for y := 0; y < size.Y; y += step {
		for x := 0; x < size.X; x += step {
			levels[color.GrayModel.Convert(decoded.At(x, y)).(color.Gray).Y]++
			samples++
		}
	}
	for _, count := range levels {
		if count > 0 {
			bits -= count / samples * math.Log2(count/samples)
		}
	}
	return bits, nil
}

// poster is the frame with the most detail, of those that came with the chunks, or else of more from all over the video.
func (m Maker) poster(ctx context.Context) ([][]byte, error) {
	var best []byte
	most := -1.0
	for _, slots := range [][]plan.Slot{m.FFmpeg.Plan.PosterSlots(), m.FFmpeg.Plan.MorePosterSlots()} {
		pictures, err := m.pictures(ctx, slots, false)
		if err != nil {
			return nil, err
		}
		for _, picture := range pictures {
			if bits, err := detail(picture); err != nil {
				return nil, err
			} else if bits > most {
				best, most = picture, bits
			}
		}
		if most >= leastDetail {
			break
		}
	}
	if most < 0.1 {
		m.Notify.Printf(diag.Edited, "the poster is blank, as is every frame that was looked at")
	}
	return [][]byte{markJPEG(best, m.Stamp)}, nil
}
