package losses

import (
	"fmt"
	"slices"
	"testing"

	"headroom/internal/video/loss"
	"headroom/internal/video/recipe"
	"headroom/test/plantest"
)

func TestALossIsAnnouncedOnce(t *testing.T) {
	data, tag, other := loss.New(loss.Data, 2, "data"), loss.New(loss.Metadata, 2, "a tag"), loss.New(loss.Data, 3, "more data")
	planned := []loss.Loss{loss.New(loss.Data, 2, "in the plan's words"), loss.New(loss.Metadata, 2, "another tag")}
	if got := Unannounced([]loss.Loss{data, tag, other}, planned, []loss.Loss{other}); !slices.Equal(got, []loss.Loss{tag}) {
		t.Errorf("got %+v", got)
	}
}

func TestWhatTheRecipeAsksForIsNoLoss(t *testing.T) {
	mkv, _ := recipe.FindContainer("mkv")
	r := recipe.Recipe{Video: recipe.Video{PixelFormat: "yuv420p"}, Audio: recipe.Audio{Tracks: "2", Channels: 1}}
	got := Intent(plantest.Make(t, r, "mkv", plantest.AAC(1), plantest.AAC(2)), mkv)
	if fmt.Sprint(got.Made, got.Recoded, got.Unwanted, got.Asked, got.Boxes) != "[2] [2] [1] depth,chroma,channels false" {
		t.Errorf("got %+v", got)
	}
}
