package check

import (
	"context"
	"slices"
	"testing"
	"time"

	"headroom/internal/encode/planner"
	"headroom/internal/encode/verify"
	"headroom/internal/text/diag"
	"headroom/internal/video/codec"
	"headroom/internal/video/plan"
	"headroom/internal/video/recipe"
	"headroom/test/plantest"
)

func TestOnlyChunksWithWrongFramesAreDropped(t *testing.T) {
	span := func(from, to time.Duration) *verify.Span {
		return &verify.Span{From: from * time.Second, To: to * time.Second}
	}
	faults := []verify.Fault{{Kind: verify.Picture, Span: span(3, 5)}, {Kind: verify.Audio, Span: span(0, 8)}, {Kind: verify.Picture}}
	if got := faultyChunks(plantest.Make(t, recipe.Recipe{}, "mkv"), faults); !slices.Equal(got, []int{1, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestTheLimitsOnBlurHoldAtTheDefaultQualityAndBetter(t *testing.T) {
	for name, c := range map[string]struct {
		video recipe.Video
		want  bool
	}{
		"the default": {recipe.Video{}, false}, "better": {recipe.Video{CRF: new(18.0)}, false},
		"worse": {recipe.Video{CRF: new(30.0)}, true}, "a bitrate": {recipe.Video{Bitrate: 1e6}, true},
	} {
		if got := coarse(plantest.Make(t, recipe.Recipe{Video: c.video}, "mkv"), codec.H264); got != c.want {
			t.Errorf("%s: coarse is %t", name, got)
		}
	}
}

func TestTheChunksOfVersion1AreCheckedFully(t *testing.T) {
	c := Checker{Planned: planner.Planned{Plan: &plan.Plan{}}}
	failed := diag.Errorf(diag.VerifyFailed, "other frames")
	old := c.full() && c.Disproves(failed) && !c.Disproves(context.Canceled)
	if c.Job.Identity.Sample = "0123"; !old || c.full() || c.Disproves(failed) {
		t.Errorf("a full check is needed without a sample: %t, and with one: %t", old, c.full())
	}
}

func TestAFailedCheckNamesItsFirstFaults(t *testing.T) {
	faults := slices.Repeat([]verify.Fault{{Message: "wrong"}}, 5)
	if err := faultsError(faults); faultsError(nil) != nil || err.Error() != "wrong; wrong; wrong; and 2 more" {
		t.Errorf("got %v", err)
	}
}
