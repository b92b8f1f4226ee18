package verify

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	taper "gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/floats"

	"headroom/internal/encode/ffmpeg"
)

// bandEdges part the audio above waveTop into bands, in hertz.
var bandEdges = [...]float64{waveTop, 5500, 7500, 10_000, 14_000, 17_000, 20_000}

const (
	// block is how many decoded samples give one spectrum: 21 ms.
	block = 1024
	// trebleRun is how many windows in a row must be wrong in a band that is a small part of the audio.
	trebleRun = 2
)

// spectrum is the level below the bands, and then that in each.
type spectrum [len(bandEdges)]float64

func (s *spectrum) total() float64 { return floats.Sum(s[:]) }

// treble compares the loudness of each band above waveTop, one window after the other.
type treble struct {
	coding
	// how is what was wrong in the last windows, run counts those, and windows counts all.
	how          string
	run, windows int
	// thinFrom is the lowest edge of a band that is lost and lies beyond the bandwidth, or 0.
	thinFrom float64

	fft           *fourier.FFT
	hann, tapered []float64
	bins          []complex128
}

func newTreble(c coding) *treble {
	hann := taper.Hann(slices.Repeat([]float64{1}, block))
	return &treble{coding: c, fft: fourier.NewFFT(block), hann: hann, tapered: make([]float64, block), bins: make([]complex128, block/2+1)}
}

// spectra has one for each block of a channel, and their mean.
func (t *treble) spectra(channel []float64) (blocks []spectrum, mean spectrum) {
	blocks = make([]spectrum, len(channel)/block)
	scale := 2 / (block * floats.Dot(t.hann, t.hann))
	for i := range blocks {
		band := 0
		for bin, c := range t.fft.Coefficients(t.bins, floats.MulTo(t.tapered, t.hann, channel[i*block:][:block])) {
			if float64(bin)*ffmpeg.SampleRate/block >= bandEdges[band] {
				if band++; band == len(bandEdges) {
					break
				}
			}
			blocks[i][band] += scale * (real(c)*real(c) + imag(c)*imag(c))
		}
		floats.AddScaled(mean[:], 1/float64(len(blocks)), blocks[i][:])
	}
	return blocks, mean
}

// judge says how a window is wrong, if that is sure, and for how many windows it has been.
func (t *treble) judge(want, got [][]float64) (how string, windows int) {
	if len(want[0]) < 4*block {
		return "", 0
	}
	var loudest float64
	for _, channel := range want {
		loudest = max(loudest, level(channel))
	}
	var sure bool
	for c := 0; c < len(want) && how == "" && loudest > 0; c++ {
		if how, sure = t.judgeChannel(want[c], got[c], loudest); how != "" && len(want) > 1 {
			how += fmt.Sprintf(" in channel %d", c+1)
		}
	}
	if t.how, t.run, t.windows = how, t.run+1, t.windows+1; how == "" {
		t.run = 0
	}
	if !sure && t.run < trebleRun {
		return "", 0
	}
	return how, t.run
}

// unsettled says how a track is wrong that is so throughout, and too short for a run.
func (t *treble) unsettled() string {
	if t.run == t.windows {
		return t.how
	}
	return ""
}

// judgeChannel is sure of a band that is a large part of the audio.
func (t *treble) judgeChannel(want, got []float64, loudest float64) (how string, sure bool) {
	wantBlocks, wanted := t.spectra(want)
	gotBlocks, made := t.spectra(got)
	// Codecs drop a band that louder ones mask, and fill one with noise.
	least, off := max(t.faint/10, wanted.total()/3000, loudest/t.masking/30), 4*t.gain
	for band := 1; band < len(bandEdges); band++ {
		from, to := bandEdges[band-1], bandEdges[band]
		lost := wanted[band] > least && made[band] < wanted[band]/off
		switch {
		case lost && to > t.bandwidth:
			if to <= 10_000 {
				t.thinFrom = min(from, cmp.Or(t.thinFrom, from))
			}
		case lost:
			return fmt.Sprintf("lacks what the source has from %g to %g kHz", from/1000, to/1000), wanted[band] > loudest/10
		case made[band] > max(t.audible, loudest/t.leaking/10, off*slices.Max(wanted[band:min(band+2, len(wanted))]), off*wanted[band-1]/30):
			return fmt.Sprintf("has audio from %g to %g kHz that the source lacks", from/1000, to/1000), made[band] > loudest/3
		case to <= t.bandwidth && wanted[band] > max(t.audible, loudest/2) && dropsOut(wantBlocks, gotBlocks, band, wanted[band]):
			return "drops out", true
		}
	}
	return "", false
}

// dropsOut looks for a block that is loud in a band, and silent in the output along with those beside it.
func dropsOut(want, got []spectrum, band int, loud float64) bool {
	for i := 1; i+1 < len(want); i++ {
		if want[i][band] > loud/2 && max(got[i-1][band], got[i][band], got[i+1][band]) < want[i][band]/300 {
			return true
		}
	}
	return false
}
