package plan

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/video/codec"
	"headroom/internal/video/recipe"
	"headroom/test/testenv"
)

func TestASubsampleIsFairToEveryKindOfFrame(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		frames, period := rapid.IntRange(1, 600).Draw(t, "frames"), rapid.SampledFrom([]int{1, 2, 3, 4, 5, 6, 8, 16, 32}).Draw(t, "period")
		vmaf, psnr, scored := make([]float64, frames), make([]float64, frames), map[int]float64{}
		for n := range frames {
			if vmaf[n], psnr[n] = 90, 40; n == 0 {
				vmaf[n], psnr[n] = 80, 46 // it has no motion
			} else if n%period == 0 {
				vmaf[n], psnr[n] = 94, 43
			}
		}
		for n, step := 0, ScoreStep(codec.VMAF, frames); ScoredFrame(n, step) < frames; n += step {
			scored[ScoredFrame(n, step)] = vmaf[ScoredFrame(n, step)]
		}
		if frames > 1 {
			vmaf[0] = 94 // once it is joined
		}
		if got, err := MeanVMAF(scored, psnr); err != nil || math.Abs(got-sum(vmaf)/float64(frames)) > 0.3+4/float64(frames) {
			t.Fatalf("got %g, %v for a mean of %g", got, err, sum(vmaf)/float64(frames))
		}
	})
}

func TestASubsampleMeetsEachPlaceInAPatternOfBFrames(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		frames, period := rapid.IntRange(8, 600).Draw(t, "frames"), rapid.SampledFrom([]int{2, 3, 4, 5, 6, 8}).Draw(t, "period")
		met, scored := make([]float64, period), 0.0
		for n, step := 0, ScoreStep(codec.VMAF, frames); ScoredFrame(n, step) < frames; n += step {
			met[ScoredFrame(n, step)%period]++
			scored++
		}
		if even := scored / float64(period); slices.Min(met) < math.Floor(even*0.6) || scored < float64(min(frames, 26)) {
			t.Fatalf("the places are scored %v times", met)
		}
	})
}

func TestASearchStartsFromWhatOtherChunksCameTo(t *testing.T) {
	target, lesson := codec.Quality{Metric: codec.VMAF, Score: 93}, Lesson{}
	for _, crf := range []float64{27, 28, 31} {
		lesson.Learn(target, codec.Scored{CRF: crf, Score: 93}, crf+2)
	}
	lesson.Learn(target, codec.Scored{CRF: 45, Score: 97}, 45) // a black one
	s := NewSearch(codec.H264, target, lesson)
	if first := s.CRF; first != 28 || !s.Probed(93) || s.Widen() != 28 || s.CRF != 26 {
		t.Errorf("it probes at %g, and encodes at %g", first, s.CRF)
	}
}

func TestShotsThatKeyframesHideAreCutAt(t *testing.T) {
	j := job("h264", recipe.Recipe{Video: recipe.Video{Quality: &codec.Quality{Score: 93}}})
	index := steady(400, every(48))
	if shown := steady(400, func(n int) bool { return n == 250 || n == 310 }); !j.NeedsShots(index) || j.NeedsShots(shown) {
		t.Error("only regular keyframes hide the shots")
	}
	index.Shots = []int64{70 * 512, 75 * 512, 220 * 512}
	if got := lengths(mustMake(t, j, index, 2)); !slices.Equal(got, []int{70, 150, 180}) {
		t.Errorf("got %v", got)
	}
}
