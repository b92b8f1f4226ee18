package codec

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const vp9CRF = 32

// movingShift makes up for the finer frames that a second pass has only with hidden ones.
const movingShift = -6

// VP9 is VP9 through libvpx. Its presets are the values of -cpu-used.
var VP9 = &Codec{
	Name:         "vp9",
	Encoder:      "libvpx-vp9",
	Aliases:      []string{"vpx"},
	Presets:      countdown(8, 0),
	Tunes:        []string{"psnr", "ssim"},
	MaxCRF:       63,
	WholeCRF:     true,
	Profiles:     []Profile{{"0", 8, 8, 420, 420}, {"1", 8, 8, 422, 444}, {"2", 10, 12, 420, 420}, {"3", 10, 12, 422, 444}},
	PixelFormats: HEVC.PixelFormats,
	// In one pass, libvpx codes keyframes far finer than the frames that lean on them.
	KeepsCadence: true,
	BorrowCost:   0.05,
	LoanGain:     0.55,
	Version:      regexp.MustCompile(`libvpx-vp9 @ \w+\] (?:\[info\] )?v(\d\S*)`),

	DefaultCRF: vp9CRF, DecibelsPerCRF: 0.17, SearchedCRFs: [2]float64{4, 63}, SizePerCRF: 0.055, EstimateRatio: 0.7,

	bits:              0.7,
	defaultPreset:     "1",
	cost:              [2]float64{15, 300},
	pictures:          [2]float64{90, 90},
	picturesPerThread: 5,
	keyint:            func(float64) int { return 128 },
	args:              vpxArgs,
	effortPresets:     [...]string{"5", "3", "", "0", "0"},
	tunings:           vpxTunings,
	passArgs:          vpxPassArgs,
	rateArgs: func(r Rate) []string {
		if r.CRF == nil && r.MaxBitrate == 0 {
			return plainRateArgs(r)
		}
		// Beside a CRF, libvpx takes the bitrate for a cap, and 0 for none.
		r.CRF = cmp.Or(r.CRF, new(float64(vp9CRF)))
		return append(plainRateArgs(r), "-b:v", strconv.FormatInt(r.MaxBitrate, 10))
	},
}

func vpxPassArgs(args []string, pass Pass) []string {
	if pass.Kind == Estimate {
		return append(withOption(args, "-cpu-used", "8"), "-deadline", "realtime", "-lag-in-frames:v", "0")
	}
	if pass.Moving != "" {
		args = withOption(withOption(args, "-cpu-used", pass.Moving), "-auto-alt-ref:v", "0")
	}
	number := map[PassKind]string{FirstPass: "1", SecondPass: "2"}[pass.Kind]
	return append(args, "-pass", number, "-passlogfile", pass.Stats+"/log")
}

// InMotion reports whether libvpx's first pass over so many frames shows that much of the picture moves. Its second pass builds
// on a hidden frame from the future, which saves a fifth of the bits where the picture is steady, and costs as much where it is not.
func InMotion(stats []byte, frames int) (bool, error) {
	// ffmpeg writes them in base64. There is a record of doubles for each frame, and one of their sums.
	const moved, mostMoved = 7, 0.35
	records, err := base64.StdEncoding.AppendDecode(nil, stats)
	size := len(records) / (frames + 1)
	if err != nil || size < 8*(moved+1) || len(records)%(frames+1) != 0 {
		return false, fmt.Errorf("the statistics of the first pass are not those of %d frames", frames)
	}
	return math.Float64frombits(binary.NativeEndian.Uint64(records[frames*size+8*moved:])) > mostMoved*float64(frames), nil
}

func vpxArgs(s Settings) []string {
	args := slices.Concat(
		[]string{"-threads", strconv.Itoa(s.reach())},
		// libvpx threads by tile column alone unless it is told to share out rows.
		option("-row-mt", when(s.reach() > 1, "1")),
		option("-cpu-used", s.Preset), option("-tune", s.Tune),
		option("-keyint_min", when(s.FixedKeyint, strconv.Itoa(s.Keyint))),
	)
	// The wrapper has no option that takes a list, so each pair becomes an option of its own.
	for pair := range strings.SplitSeq(s.Params, ":") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			args = append(args, "-"+key+":v", value)
		}
	}
	return args
}
