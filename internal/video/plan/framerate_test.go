package plan

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/video/media"
	"headroom/test/testenv"
)

// timed is the plan of frames that are these many seconds apart, in a container that counts milliseconds.
func timed(stated media.Rational, gaps []float64) *Plan {
	p := &Plan{Input: Times{0}, Source: media.Source{Video: media.Video{TimeBase: media.Rational{Num: 1, Den: 1000}, FrameRate: stated}}}
	var at float64
	for _, gap := range gaps {
		at += gap
		p.Input = append(p.Input, int64(math.Round(1000*at)))
	}
	if err := p.layTimeline(); err != nil {
		panic(err)
	}
	return p
}

func gaps(frames int, fps float64) []float64 {
	all := make([]float64, frames)
	for i := range all {
		all[i] = 1 / fps
	}
	return all
}

func TestASteadyRateIsExactWhateverIsStated(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		rates := []string{"24000/1001", "30000/1001", "60000/1001", "120000/1001", "24/1", "25/1", "30/1", "50/1", "60/1", "25/2", "1/2"}
		rate := media.ParseRational(rapid.SampledFrom(rates).Draw(t, "rate"))
		stated := rapid.SampledFrom([]media.Rational{{}, rate, roundedRate(rate.Float()), {Num: 1000, Den: 1}, {Num: 30, Den: 1}}).Draw(t, "stated")
		frames := int(rate.Float()*rapid.Float64Range(5, 20).Draw(t, "seconds")) + 1
		if average, peak := timed(stated, gaps(frames, rate.Float())).FrameRates(); math.Abs(average.Float()-rate.Float()) > 0.002 ||
			peak != average || rate.Den != 2 && average != rate {
			t.Fatalf("%s and %s, want %s", average, peak, rate)
		}
	})
}

func TestAVariableRateHasItsPeak(t *testing.T) {
	for want, all := range map[string][]float64{
		"35/1 60/1":       append(gaps(120, 60), gaps(20, 10)...),
		"43/1 60000/1001": append(gaps(600, 60000.0/1001), 2.99, 1),
		"3/1 30/1":        append(gaps(29, 100), 9.71, 1.0/3),
		"1/5 1/1":         {2, 8, 5},
	} {
		if average, peak := timed(media.Rational{Num: 30, Den: 1}, all).FrameRates(); fmt.Sprint(average, " ", peak) != want {
			t.Errorf("%s and %s, want %s", average, peak, want)
		}
	}
}
