package ffmpeg

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func TestListingReadsAnySplit(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		order := rapid.Permutation([]int{0, 1, 2, 3, 5}).Draw(t, "order")
		text := "#extradata 0:       44, 0x1b0d0f5a\r\n#tb 0: 1/25\n#dimensions 0: 64x48\n" + rapid.StringMatching(`[^0-9#\s][^\n]*\n`).Draw(t, "noise")
		for i, pts := range order {
			text += fmt.Sprintf("0, %10d, %10d,        1, %8d, 0x0f00ba44, F=0x0\n", i-2, pts+7, 100)
		}
		var l Listing
		for rest := []byte(text); len(rest) > 0; {
			n, _ := l.Write(rest[:rapid.IntRange(1, len(rest)).Draw(t, "piece")])
			rest = rest[n:]
		}
		const frame = 40 * time.Millisecond
		if !slices.Equal(l.Times(0), []time.Duration{0, frame, 2 * frame, 3 * frame, 5 * frame}) || l.Payload != 500 || l.Header != "44,0x1b0d0f5a;64x48;" {
			t.Fatalf("got %+v", l)
		}
	})
}

func TestSecondsReadBack(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		d := time.Duration(rapid.Int64Range(-1e12, 1e12).Draw(t, "microseconds")) * time.Microsecond
		if got, err := time.ParseDuration(seconds(d) + "s"); err != nil || got != d {
			t.Fatalf("%s reads back as %s", seconds(d), got)
		}
	})
}

func TestExplainKeepsTheCause(t *testing.T) {
	log := "x265 [info]: HEVC encoder\n[Parsed_crop_3 @ 0x55d0] Invalid too big size.\n    Last message repeated 1 times\nConversion failed!\n"
	if got, want := explain(errors.New("signal: killed"), log), "[Parsed_crop_3] Invalid too big size; signal: killed"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
