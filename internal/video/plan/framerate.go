package plan

import (
	"cmp"
	"math"
	"slices"
	"time"

	"headroom/internal/video/media"
)

// clockSlack is how far a frame may be from its place at a steady rate. Matroska counts in milliseconds, and
// QuickTime often in 600ths of a second.
const clockSlack = 2 * time.Millisecond

// FrameRates gives the frames a second: on average, and in the second that has the most. A steady rate is both.
// It is the one that the frames were made at, such as 60000/1001, whatever their container has rounded it to.
func (p *Plan) FrameRates() (average, peak media.Rational) {
	stated, measured := p.StatedRate(), p.fps()
	if last := p.Frames() - 1; last > 0 { // the last frame's length is often a guess
		measured = float64(last) / max(p.At(last).Seconds(), 1e-6)
	}
	for _, rate := range []media.Rational{standardRate(stated.Float()), standardRate(measured), stated, roundedRate(measured)} {
		if p.steadyAt(rate.Float()) {
			return rate, rate
		}
	}
	busiest := max(p.fps(), p.peakRate())
	if peak = standardRate(busiest); math.Abs(peak.Float()/busiest-1) > 0.0003 {
		peak = roundedRate(busiest)
	}
	return roundedRate(min(p.fps(), peak.Float())), peak
}

// usualRate is a steady video's own. For any other it is the common rate that the gaps between its frames come nearest to,
// so that a phone's 30 stays 30, and a screen recording that mostly stands still keeps its motion.
func (p *Plan) usualRate() media.Rational {
	if average, peak := p.FrameRates(); average == peak && p.steadyAt(peak.Float()) {
		if near := standardRate(peak.Float()); math.Abs(near.Float()/peak.Float()-1) < 0.005 { // a phone's clock runs a little off
			return near
		}
		return peak
	}
	gaps := make([]time.Duration, p.Frames())
	for i := range gaps {
		gaps[i] = p.At(i+1) - p.At(i)
	}
	slices.Sort(gaps)
	usual := math.Log(gaps[len(gaps)/3].Seconds())
	return media.Rational{Num: slices.MinFunc([]int64{24, 25, 30, 50, 60, 120, 240}, func(a, b int64) int {
		return cmp.Compare(math.Abs(usual+math.Log(float64(a))), math.Abs(usual+math.Log(float64(b))))
	}), Den: 1}
}

// standardRate is the nearest that is whole, or is one of NTSC's, which are a thousandth less than a multiple of six.
func standardRate(fps float64) media.Rational {
	whole := media.Rational{Num: max(1, int64(math.Round(fps))), Den: 1}
	ntsc := media.Rational{Num: 1000 * whole.Num, Den: 1001}
	if whole.Num%6 == 0 && math.Abs(ntsc.Float()-fps) < math.Abs(whole.Float()-fps) {
		return ntsc
	}
	return whole
}

func roundedRate(fps float64) media.Rational {
	return media.Rational{Num: max(1, int64(math.Round(1000*fps))), Den: 1000}.Times(1)
}

func (p *Plan) steadyAt(fps float64) bool {
	for frame := range p.Frames() {
		if math.Abs(p.At(frame).Seconds()-float64(frame)/fps) > clockSlack.Seconds() {
			return false
		}
	}
	return fps > 0
}

// peakRate is the most frames that start within one second, or a little less where they are as much further apart.
func (p *Plan) peakRate() float64 {
	most, windows, first := 0, 0, 0
	var spans time.Duration
	for last := range p.Frames() {
		for p.At(last)-p.At(first) >= time.Second-clockSlack {
			first++
		}
		if frames := last - first + 1; frames > most {
			most, windows, spans = frames, 1, p.At(last)-p.At(first)
		} else if frames == most {
			windows, spans = windows+1, spans+p.At(last)-p.At(first)
		}
	}
	if spans == 0 {
		return float64(most)
	}
	return min(float64(most), float64((most-1)*windows)/spans.Seconds())
}
