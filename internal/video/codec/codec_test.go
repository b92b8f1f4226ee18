package codec

import (
	"strings"
	"testing"

	"headroom/internal/video/media"
)

func TestArgs(t *testing.T) {
	hdr := media.HDR{Light: &media.Light{MaxContent: 1000, MaxAverage: 400}, Display: &media.Display{
		Red: [2]float64{0.68, 0.32}, Green: [2]float64{0.265, 0.69}, Blue: [2]float64{0.15, 0.06}, White: [2]float64{0.3127, 0.329},
		MinLuminance: 0.005, MaxLuminance: 1000,
	}}
	for name, c := range map[string]struct {
		codec    *Codec
		settings Settings
		want     string
	}{
		"x264 on one CPU has one thread":          {H264, Settings{Threads: 1}, "-threads 1 "},
		"x264 on four has six":                    {H264, Settings{Threads: 4}, "-threads 6 "},
		"x264 that borrows has three":             {H264, Settings{Threads: 1, Borrows: true, Short: true}, "-threads 3 "},
		"x265 has rows to share in a short video": {HEVC, Settings{Threads: 1, Short: true}, "pools=1:frame-threads=1"},
		"the user's parameters come last":         {H264, Settings{Threads: 1, Params: "ref=1"}, "stitchable=1:ref=1"},
		"x265 on one CPU has no pool":             {HEVC, Settings{Threads: 1, Borrows: true}, "pools=none:frame-threads=2"},
		"x265's pool is the slot":                 {HEVC, Settings{Threads: 6}, "pools=6:"},
		"old SVT-AV1 counts CPUs":                 {AV1, Settings{Threads: 8, Version: "1.4.1"}, "lp=8"},
		"new SVT-AV1 counts levels":               {AV1, Settings{Threads: 8, Version: "4.2.0"}, "lp=4"},
		"libvpx shares rows":                      {VP9, Settings{Threads: 2}, "-threads 2 -row-mt 1"},
		"libvpx parameters are options":           {VP9, Settings{Threads: 1, Params: "aq-mode=1:sharpness=2"}, "-aq-mode:v 1 -sharpness:v 2"},
		"x265 takes HDR10 in whole units":         {HEVC, Settings{HDR: hdr}, "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=1000,400"},
		"SVT-AV1 takes HDR10 in plain units":      {AV1, Settings{HDR: hdr}, "WP(0.31270,0.32900)L(1000.00000,0.00500):content-light=1000,400"},
	} {
		if got := strings.Join(c.codec.Args(c.settings), " "); !strings.Contains(got, c.want) {
			t.Errorf("%s: %q lacks %q", name, got, c.want)
		}
	}
}

func TestOnlyX265NeedsAVX512TurnedOn(t *testing.T) {
	for _, c := range All {
		got := strings.Join(c.WithAVX512(c.Args(Settings{Threads: 1})), " ")
		if strings.Contains(got, "-x265-params asm=avx512:pools") != (c == HEVC) {
			t.Errorf("got %q", got)
		}
	}
}

func TestKeyint(t *testing.T) {
	for want, got := range map[int]int{
		250: H264.Keyint(Settings{Params: "min-keyint=5"}, 25),
		48:  HEVC.Keyint(Settings{Keyint: 10, Params: "ref=1:keyint=48"}, 25),
		10:  VP9.Keyint(Settings{Keyint: 10}, 25),
		161: AV1.Keyint(Settings{}, 25),
		321: AV1.Keyint(Settings{}, 60),
	} {
		if got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
