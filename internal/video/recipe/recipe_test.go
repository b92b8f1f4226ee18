package recipe

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func TestNormalizedSpelling(t *testing.T) {
	got, err := Recipe{Video: Video{Codec: "LibX265", Preset: "Slow", PixelFormat: "yuv420p10"}, Audio: Audio{Codec: "libopus"}}.Normalized()
	want := Recipe{Version: Version, Video: Video{Codec: "hevc", Preset: "slow", PixelFormat: "yuv420p10le"}, Audio: Audio{Codec: "opus"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for want, r := range map[string]Recipe{
		"unknown codec":               {Video: Video{Codec: "mpeg2"}},
		"no preset":                   {Video: Video{Codec: "av1", Preset: "slow"}},
		"off the scale":               {Video: Video{Codec: "h264", CRF: new(52.0)}},
		"NaN is off":                  {Video: Video{Codec: "h264", CRF: new(math.NaN())}},
		"whole numbers":               {Video: Video{Codec: "vp9", CRF: new(30.5)}},
		"give one of them":            {Video: Video{CRF: new(20.0), Bitrate: 1e6}},
		"like 2500k":                  {Video: Video{Bitrate: 800}},
		"must be even":                {Video: Video{Height: 721}},
		"cannot hold":                 {Video: Video{Codec: "h264", Profile: "main", PixelFormat: "yuv420p10le"}},
		"key=value":                   {Video: Video{Params: "fast"}},
		"needs `recipe.video.keyint`": {Video: Video{FixedKeyint: true}},
		"the filter select":           {Video: Video{Filter: "crop=10:10, select=1"}},
		"encodes no audio":            {Audio: Audio{Codec: "copy", Channels: 2}},
		"no audio codec":              {Audio: Audio{Codec: "wma"}},
		"runs from 1 to 8":            {Audio: Audio{Channels: 9}},
		"cannot be negativ":           {Chunk: -1},
	} {
		if _, err := r.Normalized(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFilterReach(t *testing.T) {
	for chain, want := range map[string]Reach{
		"":                                  OneFrame,
		"crop=100:100,hflip":                OneFrame,
		`drawtext=text='a, fps=3',eq=0.9`:   OneFrame,
		`drawbox=enable=between(t\,1\,2)`:   OneFrame,
		"yadif,scale=640:-2":                Neighbours,
		"drawtext=text=%{n}":                WholeVideo,
		"hflip,fade=in:0:30":                WholeVideo,
		"split[a][b];[a][b] hstack , vflip": WholeVideo,
	} {
		if got, _ := FilterReach(chain); got != want || CheckFilter(chain) != nil {
			t.Errorf("%q: got %d, %v; want %d", chain, got, CheckFilter(chain), want)
		}
	}
}

func TestQuotedTextIsNeverAFilter(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		text := strings.ReplaceAll(rapid.String().Draw(t, "text"), "'", `'\''`)
		filters := splitFilters("hflip,drawtext=text='" + text + ",fps=1';[a] vflip")
		if len(filters) != 3 || filters[1].name != "drawtext" || filters[2].name != "vflip" {
			t.Fatalf("got %+v", filters)
		}
	})
}

func TestParseBitrate(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		kilobits := rapid.Int64Range(1, 2e6).Draw(t, "kilobits")
		for _, text := range []string{
			fmt.Sprint(kilobits * 1000), fmt.Sprint(kilobits, "k"), fmt.Sprint(kilobits, " Kbps"), fmt.Sprintf("%.3fM", float64(kilobits)/1000),
		} {
			if got, err := ParseBitrate(text); err != nil || got != kilobits*1000 {
				t.Fatalf("%q: got %d, %v", text, got, err)
			}
		}
	})
	for _, text := range []string{"", "fast", "-1M", "2,5M", "1e9", "3G", "4MB/s", "500kBps", "2.500k", "0.4", "1,500k"} {
		if _, err := ParseBitrate(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestLengthsAndCRFsAreReadAsTyped(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"090": 90 * time.Second, "1m30": 90 * time.Second, "1h30m": 90 * time.Minute, "0.5": time.Second / 2, "010d": 240 * time.Hour,
		"1h30": 0, "1:30": 0, "1,5": 0, "1e3": 0, "0m": 0, "99999999999h": 0,
	} {
		if got, err := ParseLength(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("the length %q is %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]float64{"030": 30, "22.5": 22.5, "22,5": 0, "2_3": 0, "0x1p4": 0, "inf": 0, "1e-400": 0} {
		if got, err := ParseCRF(text); (err != nil) != (want == 0) || err == nil && *got != want {
			t.Errorf("the CRF %q is %v, %v", text, got, err)
		}
	}
}

func TestASizeIsReadAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]int64{"25MB": 25e6, "25 mb": 25e6, "25M": 25e6, "1.5GB": 15e8, "0.125G": 125e6, "700MiB": 700 << 20, "4Gi": 4 << 30, "500000": 5e5} {
		if got, err := ParseSize(text); got != want {
			t.Errorf("%q is %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "-5MB", "1,5GB", "1.500MB", "25MB/s", "1e9", "9999TB"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q is taken for %d", text, got)
		}
	}
}
