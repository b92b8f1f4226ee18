package mp4

import (
	"testing"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func TestRetimedFramesAreDecodedInTimeHoweverLongTheyAreHeld(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		s, cuts := &Stream{Timescale: 12800, Width: 2}, []int{0}
		var at int64
		next := func() Sample {
			at += rapid.SampledFrom([]int64{100, 512, 512, 512, 60_000}).Draw(t, "hold")
			return Sample{Shown: at}
		}
		for range rapid.IntRange(1, 3).Draw(t, "segments") {
			s.Samples = append(s.Samples, Sample{Shown: next().Shown, Key: true})
			for range rapid.IntRange(0, 3).Draw(t, "runs of B-frames") {
				a, b, c, d := next(), next(), next(), next()
				s.Samples = append(s.Samples, d, b, a, c)
			}
			cuts = append(cuts, len(s.Samples))
		}
		times := s.Retime(7, 512)
		for i, p := range s.Samples {
			if p.Duration < 1 || p.Decoded > p.Shown+s.Skip || p.Decoded+p.Duration != s.Time(i+1) || 4*s.Skip > s.Timescale {
				t.Fatalf("sample %d of %+v, which skip %d", i, s.Samples, s.Skip)
			}
		}
		for i, from := range cuts[:len(cuts)-1] {
			if to := cuts[i+1]; !s.StandsAlone(from, to) || s.Time(from) != times[from] || to-from > 1 && s.StandsAlone(from, from+2) {
				t.Fatalf("the segment at sample %d of %+v", from, s.Samples)
			}
		}
	})
}
