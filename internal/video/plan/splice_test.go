package plan

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/video/media"
	"headroom/test/testenv"
)

// Each run of B-frames follows the frame that is shown after it, so a copy must end with such a frame, and with the last that it can.
func TestACopyEndsWithTheLastWholeRun(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		packets, anchors := []media.Packet{{PTS: 0, Key: true}}, []int{0}
		for leading := range rapid.IntRange(0, 3).Draw(t, "leading") {
			packets = append(packets, media.Packet{PTS: int64(-1 - leading)})
		}
		for _, run := range rapid.SliceOfN(rapid.IntRange(0, 5), 0, 12).Draw(t, "runs") {
			last, between := anchors[len(anchors)-1], []int{}
			for i := range run {
				between = append(between, last+1+i)
			}
			anchors = append(anchors, last+run+1)
			for _, pts := range append([]int{last + run + 1}, rapid.Permutation(between).Draw(t, "order")...) {
				packets = append(packets, media.Packet{PTS: int64(pts)})
			}
		}
		shown := make([]int64, rapid.IntRange(1, anchors[len(anchors)-1]+1).Draw(t, "frames"))
		for i := range shown {
			shown[i] = int64(i)
		}
		want := 1 + slices.Max(slices.DeleteFunc(anchors, func(anchor int) bool { return anchor >= len(shown) }))
		if got := closedRun(packets, shown); got != want {
			t.Fatalf("%d of %d frames are copied, want %d", got, len(shown), want)
		}
	})
}
