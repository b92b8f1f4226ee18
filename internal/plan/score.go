package plan

import (
	"errors"
	"maps"
	"math"
	"slices"

	"headroom/internal/codec"
)

// ScoreStep says that every so-manyth frame of a chunk is scored. VMAF takes longer over a frame than x264 does.
// The steps are primes that no pattern of B-frames shares, so that each kind of frame has its turn.
func ScoreStep(metric string, frames int) int {
	switch {
	case metric != codec.VMAF || frames < 29:
		return 1
	case frames < 120:
		return 7
	case frames < 200:
		return 11
	}
	return 13
}

// MeanVMAF estimates the mean over all frames from those that were scored, by number, and from the PSNR of each.
// Where the scored ones were better or worse than the rest by PSNR, it allows for that.
// The first frame stands for itself alone: it is a keyframe, and has no motion.
func MeanVMAF(scored map[int]float64, psnr []float64) (float64, error) {
	frames := slices.Sorted(maps.Keys(scored))
	if len(frames) == 0 || frames[0] != 0 || frames[len(frames)-1] >= len(psnr) {
		return 0, errors.New("libvmaf scored other frames than were encoded; pass another --score-ffmpeg")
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
	mean := (scored[0] + rest*min(100, y+slope*(sum(psnr[1:])/rest-x))) / float64(len(psnr))
	return math.Round(mean*1000) / 1000, nil
}

// WholeFPS is the average frame rate, rounded, and within what a metric expects.
func (p *Plan) WholeFPS() int { return int(min(max(math.Round(p.fps()), 1), 1000)) }
