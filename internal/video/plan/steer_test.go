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

// encoder is a model of one. A chunk's size falls with its CRF at a slope of its own, and misses a bitrate by a factor of its own.
type encoder struct {
	plan  *Plan
	codec *codec.Codec
	// hardness is in bits a second at the default CRF.
	hardness, slopes, misses []float64
	// frames counts those encoded, and rates and sizes are those that stand.
	frames int
	rates  []codec.Rate
	sizes  []float64
}

func anyEncoder(t *rapid.T, video recipe.Video, frames int) *encoder {
	c := rapid.SampledFrom(codec.All).Draw(t, "codec")
	p := mustMake(t, job(c.Name, recipe.Recipe{Video: video}), steady(frames, every(50)), rapid.IntRange(1, 8).Draw(t, "workers"))
	each := func(name string, low, high float64) []float64 {
		return rapid.SliceOfN(rapid.Float64Range(low, high), len(p.Tasks), len(p.Tasks)).Draw(t, name)
	}
	return &encoder{plan: p, codec: c, hardness: each("hardness", 4e5, 2.5e6), slopes: each("slopes", 0.8, 1.25), misses: each("misses", 0.97, 1.03),
		rates: make([]codec.Rate, len(p.Tasks)), sizes: make([]float64, len(p.Tasks))}
}

func (e *encoder) size(i int, rate codec.Rate) float64 {
	seconds := float64(e.plan.Tasks[i].Frames) / 25
	if rate.Bitrate > 0 {
		return float64(rate.Bitrate) * e.misses[i] * seconds / 8
	}
	return e.hardness[i] * math.Exp(e.slopes[i]*e.codec.SizePerCRF*(e.codec.DefaultCRF-*rate.CRF)) * seconds / 8
}

func (e *encoder) steer(t *rapid.T, budget Budget) {
	estimates := make([]int64, len(e.sizes))
	for i := range estimates {
		estimates[i] = int64(e.size(i, codec.Rate{CRF: new(e.plan.estimateCRF(e.codec))}) / e.codec.EstimateRatio * rapid.Float64Range(0.85, 1.15).Draw(t, "estimate"))
	}
	s := e.plan.Steer(e.codec, budget, estimates)
	for rounds, round := 0, s.Next(); len(round) > 0; rounds, round = rounds+1, s.Next() {
		if rounds > 30 {
			t.Fatal("it does not end")
		}
		for i, rate := range round {
			e.rates[i], e.sizes[i], e.frames = rate, e.size(i, rate), e.frames+e.plan.Tasks[i].Frames
			s.Took(i, rate, int64(e.sizes[i]))
		}
	}
}

func TestSteeringMeetsAnyBitrateAtOneQuality(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		e := anyEncoder(t, recipe.Video{Bitrate: 1e6}, rapid.IntRange(500, 40000).Draw(t, "frames"))
		budget := e.plan.Budget(0)
		if e.steer(t, budget); budget.miss(sum(e.sizes)) > 0 {
			t.Fatalf("%.0f bytes are outside %v", sum(e.sizes), budget)
		}
		var shares []float64
		for i, size := range e.sizes {
			shares = append(shares, size/e.size(i, codec.Rate{CRF: &e.codec.DefaultCRF}))
		}
		if slices.Max(shares) > 2.5*slices.Min(shares) {
			t.Fatalf("against one CRF, the chunks have %.2f", shares)
		}
		if len(e.sizes) >= 24 && e.frames > e.plan.Frames()*3/2 {
			t.Fatalf("%d frames were encoded for %d", e.frames, e.plan.Frames())
		}
	})
}

func TestSteeringStaysUnderAnySize(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		frames := rapid.IntRange(10, 10000).Draw(t, "frames")
		video := recipe.Video{TargetSize: int64(frames * rapid.IntRange(2500, 40000).Draw(t, "bytes a frame"))}
		e := anyEncoder(t, video, frames)
		budget := e.plan.Budget(e.plan.ContainerBytes())
		if e.steer(t, budget); sum(e.sizes) > budget.High || sum(e.sizes) < 0.97*budget.Low {
			t.Fatalf("%.0f bytes are outside %v", sum(e.sizes), budget)
		}
	})
}

func TestSteeringEndsWhereTheEncoderCannotFollow(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		e := anyEncoder(t, recipe.Video{Bitrate: 2e9}, 3000)
		e.steer(t, e.plan.Budget(0))
		if slices.ContainsFunc(e.rates, func(r codec.Rate) bool { return *r.CRF != 1 }) || e.frames > 2*e.plan.Frames() {
			t.Fatalf("after %d frames, the CRFs are not all the lowest", e.frames)
		}
	})
}

func TestSteeringFindsItsWayDownTheCliffOfGrain(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		e := anyEncoder(t, recipe.Video{Bitrate: 7e5}, 2000)
		e.slopes[0], e.hardness[0] = 4, 5e6
		budget := e.plan.Budget(0)
		if e.steer(t, budget); budget.miss(sum(e.sizes)) > 0 {
			t.Fatalf("%.0f bytes are outside %v", sum(e.sizes), budget)
		}
	})
}

func TestSteeringGivesTheWorstCRFWhereTheAudioTookEverything(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		e := anyEncoder(t, recipe.Video{TargetSize: 5e6}, 1000)
		if e.steer(t, e.plan.Budget(6e6)); slices.ContainsFunc(e.rates, func(r codec.Rate) bool { return *r.CRF != e.codec.MaxCRF }) {
			t.Fatalf("got %v", e.rates)
		}
	})
}

func TestTheUsersOwnRateControlGetsABareBitrate(t *testing.T) {
	for params, want := range map[string]bool{"": true, "ref=2": true, "nal-hrd=cbr": false, "ref=2:vbv-maxrate=900:vbv-bufsize=900": false} {
		p := mustMake(t, job("h264", recipe.Recipe{Video: recipe.Video{Bitrate: 9e5, Params: params}}), steady(900, every(50)), 2)
		if p.Estimates != want {
			t.Errorf("%q: estimates are %v", params, p.Estimates)
		}
	}
}

func TestChunksOfDifferentLevelsAreEncodedAgainAlike(t *testing.T) {
	for _, params := range []string{"", "vbv-bufsize=900"} {
		p := mustMake(t, job("h264", recipe.Recipe{Video: recipe.Video{Bitrate: 9e5, Params: params}}), steady(1000, every(250)), 2)
		s := p.Steer(codec.H264, p.Budget(0), slices.Repeat([]int64{1e6}, len(p.Tasks)))
		for i, rate := range s.Next() {
			rate.Bitrate += int64(i) * 1000
			s.Took(i, rate, int64(p.Tasks[i].Frames)*4500)
		}
		if !s.Unjoinable() {
			t.Fatal("it gives up at once")
		}
		round := s.Next()
		for _, rate := range round {
			if len(round) < 2 || (rate.Bitrate == 0) != p.Estimates || rate.Bitrate != round[0].Bitrate {
				t.Errorf("%q: got %v", params, round)
			}
		}
		if s.Unjoinable() {
			t.Error("it never gives up")
		}
	}
}
