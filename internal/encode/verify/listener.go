package verify

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"time"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
)

// Lengths of audio, in samples.
const (
	millisecond = waveRate / 1000
	// window is compared at a time, and looked for in the output as far as search to either side.
	window, search = 500 * millisecond, 750 * millisecond
	// inSync is about half of the 21 ms that a lost AAC priming costs, and more than containers round by.
	inSync = 12 * millisecond
	// blip is the shortest stretch that is checked for a dropout, or a burst of noise.
	blip = 20 * millisecond
	// ragged is the end of a track, which codecs cut or pad. A window shorter than that tells nothing.
	ragged = 60 * millisecond
	// transform holds a window with its search.
	transform = 1 << 15
)

// windowGap is the most right windows that lie within one wrong stretch.
const windowGap = 4

// alike is the least likeness of a wave and its coded copy.
const alike = 0.5

// listener compares windows of audio, one after the other.
type listener struct {
	coding
	// lag is how many samples late the output was found last.
	lag int
	// pinned says that some window has fitted in sync, and nowhere else. tries counts those that were asked.
	pinned bool
	tries  int

	fft  *fourier.FFT
	pad  []float64
	a, b []complex128
}

func newListener(c coding) *listener {
	return &listener{coding: c, fft: fourier.NewFFT(transform), pad: make([]float64, transform),
		a: make([]complex128, transform/2+1), b: make([]complex128, transform/2+1)}
}

// judge says how the output is wrong for so many samples of the source, if it is. The output's start earlier by search.
func (l *listener) judge(source, output [][]float64, length int) string {
	if length < ragged {
		return ""
	}
	want, loudest := make([][]float64, len(source)), 0
	for c := range source {
		if want[c] = source[c][:length]; level(want[c]) > level(want[loudest]) {
			loudest = c
		}
	}
	how, wrong := l.judgeAlong(want, output, loudest, loudest)
	// A note in the loudest channel can fit a period away from where the others do.
	if how != "" && wrong != loudest {
		if again, _ := l.judgeAlong(want, output, wrong, loudest); again == "" {
			return ""
		}
	}
	return how
}

// judgeAlong lines the output up by one channel, and says how and in which it is wrong, if it is.
func (l *listener) judgeAlong(want, output [][]float64, guide, loudest int) (how string, channel int) {
	if level(want[guide]) > l.faint {
		l.align(want[guide], output[guide])
		if off := duration(l.lag).Round(time.Millisecond); l.lag > inSync {
			return fmt.Sprintf("is %s late", off), guide
		} else if l.lag < -inSync {
			return fmt.Sprintf("is %s early", -off), guide
		}
	}
	got := make([][]float64, len(want))
	for c := range output {
		got[c] = output[c][search+l.lag:][:len(want[c])]
	}
	sounds := slices.ContainsFunc(got, func(wave []float64) bool { return level(wave) > l.faint })
	for c := range want {
		how := l.judgeChannel(want[c], got[c], level(want[loudest]))
		if other := swapped(want, got, c); other >= 0 {
			return fmt.Sprintf("has channels %d and %d swapped", c+1, other+1), c
		} else if how != "" && len(want) > 1 && sounds {
			return fmt.Sprintf("%s in channel %d", how, c+1), c
		} else if how != "" {
			return how, c
		}
	}
	return "", guide
}

// align finds the lag at which the output is most like the source. A steady tone or a beat fits at many,
// so one that is out of sync is taken only if it fits far better than any that is not.
func (l *listener) align(want, output []float64) {
	const mostTries = 16
	stays := l.lag >= -inSync && l.lag <= inSync && likeness(want, output[search+l.lag:][:len(want)]) > 0.995
	if stays && (l.pinned || l.tries >= mostTries) {
		return
	}
	l.tries++
	spectrum := func(into []complex128, wave []float64) {
		clear(l.pad[copy(l.pad, wave):])
		l.fft.Coefficients(into, l.pad)
	}
	spectrum(l.a, want)
	spectrum(l.b, output)
	for i := range l.a {
		l.a[i] = cmplx.Conj(l.a[i]) * l.b[i]
	}
	products := l.fft.Sequence(l.pad, l.a)
	own, energy := floats.Dot(want, want), floats.Dot(output[:len(want)], output[:len(want)])
	var near, far struct {
		lag int
		fit float64
	}
	for at := range 2 * search {
		best, lag := &far, at-search
		if lag >= -inSync && lag <= inSync {
			best = &near
		}
		// What is far quieter than the source does not fit, whatever its wave.
		if fit := products[at] / transform / math.Sqrt(own*max(energy, own/100)); fit > best.fit {
			best.lag, best.fit = lag, fit
		}
		energy += output[at+len(want)]*output[at+len(want)] - output[at]*output[at]
	}
	better := func(a, b float64) bool { return a > 0.7 && 1-b > 0.02+3*(1-a) }
	l.pinned = l.pinned || better(near.fit, far.fit)
	switch {
	case stays: // a tone fits as well a period away, where the other channels do not
	case better(far.fit, near.fit):
		l.lag = far.lag
	case near.fit > alike:
		l.lag = near.lag
	default:
		l.lag = 0
	}
}

func (l *listener) judgeChannel(want, got []float64, loudest float64) string {
	wanted, made, gain := level(want), level(got), l.gain
	heard := wanted > loudest/l.masking
	// Codecs smear a sharp start that lies just beyond the window into its end.
	added := min(made, level(got[blip:len(got)-blip]))
	switch {
	case wanted > l.faint && wanted > loudest/l.silencing && made < wanted/300:
		return "is silent"
	case wanted > l.audible && heard && likeness(want, got) < alike:
		return "is not the source's"
	case wanted > l.audible && heard && made < wanted/gain:
		return fmt.Sprintf("is %.0f dB too quiet", 10*math.Log10(wanted/made))
	case added > l.audible && added > loudest/l.leaking && added > wanted*gain && wanted <= l.audible/10:
		return "has audio where the source has none"
	case added > l.audible && added > loudest/l.leaking && added > wanted*gain && wanted > l.audible:
		return fmt.Sprintf("is %.0f dB too loud", 10*math.Log10(made/wanted))
	}
	// Each blip is held against the other side's three around it, since codecs smear a sharp start.
	for at := blip; at+2*blip <= len(want); at += blip / 2 {
		if wanted := level(want[at : at+blip]); heard && wanted > l.audible && level(got[at-blip:at+2*blip]) < wanted/300 {
			return "drops out"
		}
		if made := level(got[at : at+blip]); made > loudLevel && level(want[at-blip:at+2*blip]) < made/30/gain {
			return "has a burst of noise"
		}
	}
	return ""
}

// swapped finds the channel that has changed places with this one, or gives -1.
func swapped(want, got [][]float64, c int) int {
	moved := func(from, to int) bool {
		own := floats.Distance(got[to], want[to], 2)
		return own*own > audibleLevel*float64(len(want[to])) && own > 4*floats.Distance(got[to], want[from], 2)
	}
	for other := c + 1; other < len(want); other++ {
		if moved(other, c) && moved(c, other) {
			return other
		}
	}
	return -1
}

func level(wave []float64) float64 { return floats.Dot(wave, wave) / float64(len(wave)) }

// likeness is the correlation of two waves: 1 for the same at any level, about 0 for unrelated ones.
func likeness(a, b []float64) float64 {
	return floats.Dot(a, b) / max(math.Sqrt(floats.Dot(a, a)*floats.Dot(b, b)), 1e-12)
}
