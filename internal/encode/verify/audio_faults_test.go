package verify

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/internal/video/media"
	"headroom/test/testenv"
)

func TestAudio(t *testing.T) {
	b := newBench(t)
	source := b.make(moving + " " + bursts + h264 + "-c:a pcm_s16le source.mov")
	for _, c := range []struct{ name, options, want string }{
		{"thin aac", "-c:a aac -b:a 32k", ""},
		{"thin opus", "-c:a libopus -b:a 24k", ""},
		{"late by a priming", "-af adelay=1024S:all=1", `\Asound: from 0s to 3s the audio of stream 1 is 21ms late\n\z`},
		{"early from the middle", `-af aselect='not(between(t,1.5,1.6))',asetpts=N/SR/TB`, `from 1.5s to 3s .* is 1\d\dms early`},
		{"silent", "-af volume=0:enable='gt(t,2)'", `from 2s to 3s the audio of stream 1 is silent$`},
		{"dropout", "-af volume=0:enable='between(t,1.2,1.3)'", `from 1s to 1.5s .* drops out`},
		{"channels swapped", "-af pan=stereo|c0=c1|c1=c0", `has channels 1 and 2 swapped`},
		{"one channel lost", "-af pan=stereo|c0=c0", `is silent in channel 2`},
	} {
		b.run(c.name, func(b bench) {
			output := b.make("-i source.mov -c:v copy " + c.options + " out.mp4")
			report, err := comparison{b.tool, source.Reference(), output}.audio(b.Context(), pair{source.Source.Tracks[0], output.Source.Tracks[0]})
			if err != nil {
				b.Fatal(err)
			}
			expect(b.T, report.Faults, c.want)
		})
	}
	b.run("first picture rounded", func(b bench) {
		source := b.make("-itsoffset 0.022 -i source.mov -i source.mov -map 0:v -map 1:a -c copy between.mkv")
		report := b.full(source, b.make("-itsoffset 0.04 -i source.mov -i source.mov -map 0:v -map 1:a -c copy out.mkv"))
		if expect(b.T, report.Faults, ""); len(report.Notes) != 1 || !strings.Contains(report.Notes[0], "moved by 18ms") {
			b.Errorf("the notes are %q", report.Notes)
		}
	})
	b.run("tracks swapped", func(b bench) {
		source := b.make("-i source.mov -map 0 -map 0:a -c copy -c:a:1 flac -filter:a:1 areverse two.mkv")
		output := b.make("-i two.mkv -map 0:v -map 0:a:1 -map 0:a:0 -c copy out.mkv")
		expect(b.T, b.full(source, output).Faults, `(?s)stream 1 is not the source's.*stream 2 is not the source's`)
	})
}

// hear plays a wave to a listener, and as its output what change makes of each sample.
func hear(wave []float64, lag int, change func(at int, sample float64) float64) string {
	output := make([]float64, window+2*search)
	for i := range output {
		output[i] = change(i-search, wave[search+i-lag])
	}
	return newListener(codingOf(media.Track{}, media.Track{Channels: 1}, time.Second)).judge([][]float64{wave[2*search:]}, [][]float64{output}, window)
}

func hiss(random *rand.Rand, level float64) []float64 {
	wave := make([]float64, window+4*search)
	for i := range wave {
		wave[i] = level * random.NormFloat64()
	}
	return wave
}

func TestAnyShiftIsMeasured(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		level, lag := rapid.Float64Range(0.002, 0.3).Draw(t, "level"), rapid.IntRange(-740, 740).Draw(t, "milliseconds")*millisecond
		want := ""
		if lag > inSync {
			want = "is " + duration(lag).String() + " late"
		} else if lag < -inSync {
			want = "is " + duration(-lag).String() + " early"
		}
		if got := hear(hiss(random, level), lag, func(_ int, sample float64) float64 { return sample + level/5*random.NormFloat64() }); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestListener(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	tone := hiss(random, 0)
	for i := range tone {
		tone[i] = 0.3 * math.Sin(float64(i)*math.Pi/8)
	}
	for want, c := range map[string]struct {
		wave   []float64
		change func(int, float64) float64
	}{
		"":                                    {tone, func(_ int, s float64) float64 { return s + 0.05*random.NormFloat64() }},
		"is 12 dB too quiet":                  {tone, func(_ int, s float64) float64 { return s / 4 }},
		"is 6 dB too loud":                    {tone, func(_ int, s float64) float64 { return s * 2 }},
		"has audio where the source has none": {hiss(random, 0), func(at int, _ float64) float64 { return tone[at+search] }},
		"has a burst of noise": {hiss(random, 0.005), func(at int, s float64) float64 {
			if at/blip == 9 {
				return 0.2 * random.NormFloat64()
			}
			return s
		}},
	} {
		if got := hear(c.wave, 0, c.change); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
