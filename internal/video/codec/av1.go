package codec

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"headroom/internal/video/media"
)

// AV1 is AV1 through SVT-AV1.
var AV1 = &Codec{
	Name:    "av1",
	Encoder: "libsvtav1",
	Aliases: []string{"svtav1", "svt-av1"},
	Presets: countdown(13, 0),
	Tunes:   []string{"0", "1", "2"},
	// ffmpeg reads -crf 0 as "not given".
	MinCRF:       1,
	MaxCRF:       63,
	WholeCRF:     true,
	Profiles:     []Profile{{"main", 8, 10, 420, 420}},
	PixelFormats: []media.PixelFormat{"yuv420p", "yuv420p10le"},
	BorrowCost:   0.02,
	LoanGain:     0.7,
	Version:      regexp.MustCompile(`SVT-AV1\S* Encoder Lib v?(\S+)`),

	DefaultCRF: 35, DecibelsPerCRF: 0.15, SearchedCRFs: [2]float64{6, 63}, SizePerCRF: 0.05, EstimateRatio: 0.95,

	bits:              0.55,
	defaultPreset:     "8",
	cost:              [2]float64{5, 2000},
	pictures:          [2]float64{240, 360},
	picturesPerThread: 110,
	// The default is five times the frame rate rounded up to whole mini-GOPs, and the keyframe.
	keyint:        func(fps float64) int { return (int(fps)/32+1)*32*5 + 1 },
	effortPresets: [...]string{"11", "11", "", "6", "4"},
	tunings:       svtTunings,
	passArgs:      func(args []string, _ Pass) []string { return withOption(args, "-preset", "13") },
	args:          svtArgs,
}

func svtArgs(s Settings) []string {
	return slices.Concat(
		option("-preset", s.Preset),
		option("-svtav1-params", params("lp="+strconv.Itoa(svtParallelism(s)), when(s.Tune != "", "tune="+s.Tune),
			// It refuses a higher rate. The frames' times pass through as they are.
			when(s.FrameRate > 240, "fps-num=240:fps-denom=1"),
			// The grain is coded too, since the denoiser takes detail with it.
			when(s.FilmGrain > 0, fmt.Sprintf("film-grain=%d:film-grain-denoise=0", s.FilmGrain)),
			hdrParams(s.HDR, "mastering-display", "content-light", 1, 1), s.Params)),
	)
}

// svtParallelism is the value of lp: a count of CPUs before SVT-AV1 2.3, and a level from 1 to 6 since.
func svtParallelism(s Settings) int {
	if s.Capped { // with more, no two runs give the same bytes
		return 1
	}
	cpus := s.Threads
	if s.Short {
		cpus = s.reach()
	}
	var major, minor int
	if _, err := fmt.Sscanf(s.Version, "%d.%d", &major, &minor); err == nil && major*100+minor < 203 {
		return cpus
	}
	level, _ := slices.BinarySearch([]int{1, 2, 5, 11, 23}, cpus)
	return level + 1
}
