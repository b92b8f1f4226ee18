package plan

import (
	"errors"
	"maps"
	"math"
	"slices"

	"headroom/internal/video/codec"
)

// ScoreBlock is a number of frames that no pattern of B-frames shares. Of a subsample, the last frame but one of each block is
// left out before the steps are counted, which moves them on to another kind of frame. The last would spoil the motion of the next block's first.
const ScoreBlock = 13

// ScoreStep says that every so-manyth frame of a chunk is scored, since VMAF takes nearly as long over a frame as x264 does.
// In fast motion the mean of fewer than 28, or of every sixth, is often half a point out.
func ScoreStep(metric string, frames int) int {
	const leastScored = 28
	for _, step := range []int{3, 2} {
		if metric == codec.VMAF && frames/step >= leastScored {
			return step
		}
	}
	return 1
}

// ScoredFrame is the number in its chunk of the nth frame that the scorer is shown, where n is a multiple of the step.
func ScoredFrame(n, step int) int {
	if step == 1 {
		return n
	}
	return n + n/(ScoreBlock-1)
}

// MeanVMAF estimates the mean over all frames from those that were scored, by number, and from the PSNR of each.
// Where the scored ones were better or worse than the rest by PSNR, it allows for that.
// The score of the first frame is not used: it lacks the motion that the frame has in the joined video.
func MeanVMAF(scored map[int]float64, psnr []float64) (float64, error) {
	frames := slices.Sorted(maps.Keys(scored))
	if len(frames) == 0 || frames[0] != 0 || frames[len(frames)-1] >= len(psnr) {
		return 0, errors.New("libvmaf scored other frames than were encoded; pass another `scoreFFmpeg`")
	} else if len(frames) == 1 {
		return scored[0], nil
	}
	frames = frames[1:]
	var x, y, xx, xy float64
	for _, n := range frames {
		x, y = x+psnr[n]/float64(len(frames)), y+scored[n]/float64(len(frames))
	}
	for _, n := range frames {
		xx, xy = xx+(psnr[n]-x)*(psnr[n]-x), xy+(psnr[n]-x)*(scored[n]-y)
	}
	// The 1 keeps a sample whose PSNR hardly varies from showing a steep slope.
	slope, rest := min(max(xy/(xx+1), 0), 4), float64(len(psnr)-1)
	expected := func(psnr float64) float64 { return min(100, y+slope*(psnr-x)) }
	mean := (expected(psnr[0]) + rest*expected(sum(psnr[1:])/rest)) / float64(len(psnr))
	return math.Round(mean*1000) / 1000, nil
}

// WholeFPS is the average frame rate, rounded, and within what a metric expects.
func (p *Plan) WholeFPS() int { return int(min(max(math.Round(p.fps()), 1), 1000)) }
