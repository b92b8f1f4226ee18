package codec

import (
	"regexp"
	"slices"
	"strconv"

	"headroom/internal/video/media"
)

var x26xPresets = []string{
	"ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower", "veryslow", "placebo",
}

// H264 is H.264 through x264.
var H264 = &Codec{
	Name:    "h264",
	Encoder: "libx264",
	Aliases: []string{"x264", "avc", "h.264"},
	Presets: x26xPresets,
	Tunes:   []string{"film", "animation", "grain", "stillimage", "psnr", "ssim", "fastdecode", "zerolatency"},
	MaxCRF:  51,
	Profiles: []Profile{
		{"baseline", 8, 8, 420, 420}, {"main", 8, 8, 420, 420}, {"high", 8, 8, 420, 420},
		{"high10", 8, 10, 420, 420}, {"high422", 8, 10, 420, 422}, {"high444", 8, 10, 420, 444},
	},
	PixelFormats:  []media.PixelFormat{"yuv420p", "yuv422p", "yuv444p", "yuv420p10le", "yuv422p10le", "yuv444p10le"},
	DetectsScenes: true,
	BorrowCost:    0.035,
	LoanGain:      0.8,
	Version:       regexp.MustCompile(`264 - core (\d+(?: r\w+ \w+)?)`),

	DefaultCRF: 23, DecibelsPerCRF: 0.45, SearchedCRFs: [2]float64{8, 45}, SizePerCRF: 0.12, EstimateRatio: 0.85,

	bits:              1,
	defaultPreset:     "medium",
	cost:              [2]float64{2, 120},
	pictures:          [2]float64{60, 220},
	picturesPerThread: 20,
	keyint:            func(float64) int { return 250 },
	args:              x264Args,
	effortPresets:     [...]string{"veryfast", "fast", "", "slow", "slower"},
	tunings:           x264Tunings,
	passArgs:          x26xPasses("subme=2:ref=1:trellis=0:me=dia:partitions=none:8x8dct=0", "ratetol=0.5"),
	// Those of Table A-1. x264 chooses a level for twice the bitrate that it is given.
	levels: []level{
		{99 * 256, 1485 * 256, 32e3}, {396 * 256, 3000 * 256, 96e3}, {396 * 256, 6000 * 256, 192e3}, {396 * 256, 11880 * 256, 384e3},
		{1620 * 256, 20250 * 256, 2e6}, {1620 * 256, 40500 * 256, 5e6}, {3600 * 256, 108000 * 256, 7e6},
		{8192 * 256, 245760 * 256, 10e6}, {8704 * 256, 522240 * 256, 25e6}, {22080 * 256, 589824 * 256, 67e6}, {0, 0, 120e6},
	},
	rateArgs: func(r Rate) []string {
		// A CRF of 0 is lossless at 8 bits only. The quantiser means the same at any depth.
		if r.CRF != nil && *r.CRF == 0 {
			return []string{"-qp", "0"}
		}
		return plainRateArgs(r)
	},
}

func x264Args(s Settings) []string {
	// Frame threads wait on each other, so x264 fills several CPUs only with its own default of 1.5 threads each.
	threads := max(s.Threads*3/2, s.reach())
	if s.Short {
		threads = s.reach() * 3 / 2
	}
	if s.Capped {
		threads = 1 // under a cap, each thread goes by how far the others have got, so that no two runs give the same bytes
	}
	return slices.Concat(
		[]string{"-threads", strconv.Itoa(threads)},
		option("-preset", s.Preset), option("-tune", s.Tune), option("-profile:v", s.Profile),
		option("-flags", when(s.Interlaced, "+ildct+ilme")),
		// stitchable keeps the parameter sets free of anything that depends on a chunk's content or CRF.
		option("-x264-params", params("stitchable=1", when(s.FixedKeyint, "scenecut=0"),
			// Under a cap, x264 gives next to no bits to a frame that is held for about as long as its buffer
			// lasts. So it is told that all frames are equally short. Their times pass through as they are.
			when(s.BusiestSecond > 0, "force-cfr=1:fps="+strconv.Itoa(s.BusiestSecond)),
			hdrParams(s.HDR, "mastering-display", "cll", 50000, 10000), s.Params)),
	)
}
