package recipe

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func TestEverySpellingOfATimeIsThatTime(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		ms := rapid.IntRange(0, 99*3600_000).Draw(t, "milliseconds")
		want := time.Duration(ms) * time.Millisecond
		for _, text := range []string{
			want.String(), fmt.Sprintf("%d.%03d", ms/1000, ms%1000), fmt.Sprintf("%d:%02d.%03d", ms/60_000, ms/1000%60, ms%1000),
			fmt.Sprintf("%02d:%02d:%02d.%03d", ms/3600_000, ms/60_000%60, ms/1000%60, ms%1000),
		} {
			if got, err := ParseTime(text); got != want || err != nil {
				t.Fatalf("%s is %s, %v", text, got, err)
			}
		}
	})
	for _, text := range []string{"", "-1", "1:75", "00:01:30:12", "1,5", "1h30", "soon"} {
		if got, err := ParseTime(text); err == nil {
			t.Errorf("%q is %s", text, got)
		}
	}
}

func TestFrameRatesAreFractions(t *testing.T) {
	for text, want := range map[FrameRate]FrameRate{
		"30": "30/1", "29.97": "30000/1001", "23.976": "24000/1001", "23.98": "24000/1001", "59.94": "60000/1001", "12.5": "25/2",
		"60/2": "30/1", "PAL": "25/1", "Source": SourceRate, "0.5": "1/2", "0": "", "1001": "", "-30": "", "30p": "", "1/0": "",
	} {
		if got, err := (Recipe{Video: Video{FPS: text}}).Normalized(); (err == nil) != (want != "") || err == nil && got.Video.FPS != want {
			t.Errorf("%s is %s, %v", text, got.Video.FPS, err)
		}
	}
}

func TestEditsOfTimeThatContradictAreRefused(t *testing.T) {
	for want, r := range map[string]Recipe{
		"is not after":           {Start: time.Minute, End: time.Second},
		"each say where to stop": {End: time.Minute, Duration: time.Second},
		"caps it":                {Video: Video{FPS: "30", MaxFPS: "25"}},
		"sets the frame rate":    {Video: Video{FPS: "30", Filter: "fps=25"}},
		"with only a rate":       {Video: Video{Filter: "fps=25:round=up"}},
		"takes one fps filter":   {Video: Video{Filter: "fps=25,fps=5"}},
		"progressive frames":     {Video: Video{Detelecine: true, FieldRate: true}},
	} {
		if _, err := r.Normalized(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
