package verify

import (
	"encoding/binary"
	"io"
	"math"
	"time"

	taper "gonum.org/v1/gonum/dsp/window"
	"gonum.org/v1/gonum/floats"

	"headroom/internal/encode/ffmpeg"
)

// Waves are compared below waveTop, in hertz: above it, codecs keep the loudness and not the wave.
// They are sampled at four times that, and the spare samples let two be lined up closely.
const (
	waveTop  = 4000
	waveRate = 4 * waveTop
	// thinning is how many decoded samples there are to each of a wave.
	thinning = ffmpeg.SampleRate / waveRate
)

func samples(d time.Duration) int  { return int(d / (time.Second / waveRate)) }
func duration(n int) time.Duration { return time.Duration(n) * (time.Second / waveRate) }

// lowPass is the filter that keeps what lies below waveTop.
var lowPass = func() []float64 {
	taps := make([]float64, 128)
	for i := range taps {
		x := 2 * math.Pi * waveTop / ffmpeg.SampleRate * (float64(i) - float64(len(taps)-1)/2)
		taps[i] = math.Sin(x) / x
	}
	floats.Scale(1/floats.Sum(taper.Blackman(taps)), taps)
	return taps
}()

// tape is a stretch of decoded audio that moves forward. Past the end it holds silence. It counts in samples of a wave.
type tape struct {
	from io.Reader
	// whole has the samples of each channel, and waves their part below waveTop.
	whole, waves [][]float64
	// heard is how many of its samples lie before the end.
	heard   int
	peak    float64
	outline outline
	raw     []byte
}

// newTape holds so many samples, after skipping some.
func newTape(from io.Reader, channels, skip, length int, peak float64) *tape {
	_, _ = io.CopyN(io.Discard, from, int64(4*channels*thinning)*int64(skip))
	t := &tape{from: from, heard: length, peak: peak, raw: make([]byte, 4*channels*thinning*length)}
	t.outline.next = duration(skip)
	for range channels {
		t.whole, t.waves = append(t.whole, make([]float64, len(lowPass)+thinning*length)), append(t.waves, make([]float64, length))
	}
	t.advance(length)
	return t
}

func (t *tape) advance(by int) {
	step := 4 * len(t.whole)
	n, _ := io.ReadFull(t.from, t.raw[:by*thinning*step]) // the decoder says why it stopped
	clear(t.raw[n:])
	t.heard += n/step/thinning - by
	for c, whole := range t.whole {
		old := copy(whole, whole[by*thinning:])
		for i := range whole[old:] {
			sample := float64(math.Float32frombits(binary.LittleEndian.Uint32(t.raw[i*step+4*c:])))
			if whole[old+i] = min(max(sample, -t.peak), t.peak); math.IsNaN(sample) {
				whole[old+i] = 0
			}
		}
		wave := t.waves[c]
		for i := copy(wave, wave[by:]); i < len(wave); i++ {
			wave[i] = floats.Dot(lowPass, whole[i*thinning:][:len(lowPass)])
		}
	}
	for at := len(t.waves[0]) - by; at < len(t.waves[0]); at += millisecond {
		var sum float64
		for _, whole := range t.whole {
			sum += level(whole[len(lowPass)+at*thinning:][:millisecond*thinning])
		}
		t.outline.add(sum)
	}
}

// window is a part of each channel, with all its frequencies.
func (t *tape) window(from, length int) (channels [][]float64) {
	for _, whole := range t.whole {
		channels = append(channels, whole[len(lowPass)/2+from*thinning:][:length*thinning])
	}
	return channels
}
