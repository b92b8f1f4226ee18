package test

import (
	"math"
	"slices"
	"testing"
)

// The audio stops at 1 s, and goes on at 3 s.
func TestARangeMayStartOrEndInAGapOfTheAudio(t *testing.T) {
	t.Parallel()
	const ends = "--start 0.5 --end 2.5"
	for _, c := range []struct{ source, output, flags string }{
		{"in.mkv", "out.mkv", ends}, {"in.mp4", "out.mp4", ends}, {"in.mp4", "out.mkv", ends + " --audio-codec flac"},
		{"in.mp4", "out.mp4", "--start 2 --end 3.5"},
	} {
		source := generated(t, c.source, "testsrc2=s=64x48:r=10:d=4[out0];sine=d=4,aselect='not(between(t,1,3))'[out1]", "-preset ultrafast -c:a aac")
		output, _ := encode(t, source, c.output, "--preset ultrafast "+c.flags)
		if samples := len(read(t, muxed(t, t.TempDir(), "-i "+output+" -f u8 @samples"))); math.Abs(float64(samples)/44100-0.5) > 0.06 {
			t.Errorf("%v has %d samples", c, samples)
		}
	}
}

// Each frame lasts three fields or two, as a DVD's flags have it. Every 30 the cadence breaks, which moves them against the film's ticks.
func TestDetelecineKeepsTheFramesOfSoftPulldown(t *testing.T) {
	t.Parallel()
	source := generated(t, "dvd.mkv", "testsrc2=s=128x96:r=24000/1001:d=6,settb=1001/60000,setpts='ceil(N*5/2)+floor(N/30)'",
		"-c:v ffv1 -fps_mode passthrough -enc_time_base 1/1000")
	output, _ := encode(t, source, "out.mkv", "--preset ultrafast --crf 0 --chunk 1.3s --detelecine")
	if got, want := slices.Compact(hashes(t, output, "null")), hashes(t, source, "null"); !slices.Equal(got, want) {
		t.Errorf("it has %d of the film's %d frames", len(got), len(want))
	}
}

func TestARangeOfOneFrameAtFieldRate(t *testing.T) {
	t.Parallel()
	source := generated(t, "in.mkv", "testsrc2=s=64x48:d=1,setfield=tff", "-preset ultrafast -flags +ildct")
	if output, _ := encode(t, source, "out.mkv", "--preset ultrafast --field-rate --start 0.4 --duration 0.04"); len(hashes(t, output, "null")) != 1 {
		t.Error("it has more than the one frame")
	}
}
