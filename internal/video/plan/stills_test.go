package plan

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/internal/video/recipe"
	"headroom/test/testenv"
)

func TestThumbnailsCoverTheVideoAndEachIsDecodedOnce(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		p, index, _ := anyPlan(t)
		var end time.Duration
		slots := p.AtKeyframes(p.Thumbnails(), index)
		for _, slot := range slots {
			if slot.From != end || slot.To <= slot.From || slot.Frame > 0 && p.Lead()+p.At(slot.Frame) >= slot.To || p.Lead()+p.At(slot.Frame+1) <= slot.From {
				t.Fatalf("%+v follows %s, with a frame at %s", slot, end, p.At(slot.Frame))
			}
			end = slot.To
		}
		if end != p.Lead()+p.At(p.Frames()) {
			t.Fatalf("they end at %s, and the video at %s", end, p.At(p.Frames()))
		}
		var withChunks, apart []int
		stills := StillsAt(slots, true)
		for _, task := range p.Tasks {
			withChunks = append(withChunks, stills.In(task).Frames...)
		}
		for _, d := range p.Decodings(stills, index, true) {
			apart = append(apart, d.Frames...)
		}
		if slices.Sort(apart); !slices.Equal(withChunks, stills.Frames) || !slices.Equal(apart, stills.Frames) {
			t.Fatalf("of %v, the chunks give %v, and decoding apart %v", stills.Frames, withChunks, apart)
		}
	})
}

func TestThumbnailsKeepToTheirLimit(t *testing.T) {
	for length, want := range map[time.Duration]time.Duration{2 * time.Minute: 1, 4 * time.Minute: 2, 10 * time.Minute: 5, 5 * time.Hour: 10, 24 * time.Hour: 44} {
		if got := thumbnailInterval(length); got != want*time.Second || length/got >= MostThumbnails {
			t.Errorf("%s has one every %s, want %d s", length, got, want)
		}
	}
}

func TestAPlanIsCutWhereItsSiblingIs(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		lead, index, workers := anyPlan(t)
		p, err := Make(job("h264", recipe.Recipe{}), lead.Source, index, Shape{Workers: workers, Threads: 1, Cuts: lead.Cuts()})
		if err != nil || !slices.Equal(p.Cuts(), lead.Cuts()) {
			t.Fatalf("%v: it is cut at %v, and not at %v", err, p.Cuts(), lead.Cuts())
		}
		for i, task := range p.Tasks {
			if got := p.Partner(task, lead); got != i {
				t.Fatalf("task %d goes with %d", i, got)
			}
		}
	})
}
