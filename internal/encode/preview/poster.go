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

// leastDetail is more than black, most title cards and the end of a fade have, and less than a dark scene has.
const leastDetail = 40

// detail is the entropy of a picture's brightness in bits, which a card has little of, times its standard deviation,
// which a fade lowers.
func detail(picture []byte) (float64, error) {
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
	var bits, mean, squares float64
	for level, count := range levels {
		if share := count / samples; share > 0 {
			bits, mean, squares = bits-share*math.Log2(share), mean+share*float64(level), squares+share*float64(level*level)
		}
	}
	return bits * math.Sqrt(max(0, squares-mean*mean)), nil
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
			if score, err := detail(picture); err != nil {
				return nil, err
			} else if score > most {
				best, most = picture, score
			}
		}
		if most >= leastDetail {
			break
		}
	}
	if most < 1 {
		m.Notify.Printf(diag.Edited, "the poster is blank, as is every frame that was looked at")
	}
	return [][]byte{markJPEG(best, m.Stamp)}, nil
}
