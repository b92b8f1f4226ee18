package media

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

// A recording of parts, each with a clock of its own. A frame lasts 3600 ticks and a packet of audio 1800,
// and the audio is stored up to half a second from its picture.
func TestRetimedClockIsSteadyAndInSync(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		base := Rational{1, 90_000}
		var times []int64 // of each frame
		parts := rapid.IntRange(2, 5).Draw(t, "parts")
		for at := int64(1e9); parts > 0; parts-- {
			for range rapid.IntRange(50, 200).Draw(t, "frames") {
				times, at = append(times, at), at+3600
			}
			at += rapid.OneOf(rapid.Int64Range(-1e8, -90_000), rapid.Int64Range(1e6, 1e8)).Draw(t, "jump")
		}
		clock, lag := Clock{Base: base, SkipsGaps: true}, rapid.IntRange(-12, 12).Draw(t, "lag")
		for n := -12; n < len(times)+12; n++ {
			if n >= 0 && n < len(times) {
				clock.Add(0, OtherVideo, Packet{PTS: times[n], DTS: times[n], Duration: 3600, Key: true})
			}
			if n := n - lag; n >= 0 && n < len(times) {
				clock.Add(1, Audio, Packet{PTS: times[n], DTS: times[n], Duration: 1800})
				clock.Add(1, Audio, Packet{PTS: times[n] + 1800, DTS: times[n] + 1800, Duration: 1800})
			}
		}
		retiming := clock.Retiming()
		remuxed := func(stream, packet int, ticks int64) (at time.Duration) {
			for _, shift := range retiming.Shifts[stream] {
				if shift.From <= packet {
					at = base.Duration(ticks) + shift.By
				}
			}
			return at
		}
		for n, ticks := range times {
			picture, sound := remuxed(0, n, ticks), remuxed(1, 2*n, ticks)
			if off := picture - remuxed(0, 0, times[0]) - time.Duration(n)*40*time.Millisecond; off.Abs() > time.Microsecond || sound != picture {
				t.Fatalf("frame %d is %s from its place, and its audio %s from it", n, off, sound-picture)
			}
		}
	})
}

func TestAGapInThePictureAloneIsNoJump(t *testing.T) {
	clock := Clock{Base: Rational{1, 1000}, SkipsGaps: true}
	for at := int64(0); at < 60_000; at += 40 {
		if at < 5000 || at > 50_000 {
			clock.Add(0, OtherVideo, Packet{PTS: at, DTS: at, Duration: 40})
		}
		clock.Add(1, Audio, Packet{PTS: at, DTS: at, Duration: 40})
	}
	if retiming := clock.Retiming(); retiming != nil {
		t.Errorf("got %+v", retiming)
	}
}

func FuzzClock(f *testing.F) {
	f.Add([]byte{0, 1, 1, 1, 0, 200, 1, 200, 2, 3, 0, 4})
	f.Fuzz(func(t *testing.T, data []byte) {
		clock := Clock{Base: Rational{1, 4}, SkipsGaps: true}
		for i := 0; i+1 < len(data); i += 2 {
			stream, at := int(data[i]%3), int64(data[i+1])
			clock.Add(stream, []Kind{OtherVideo, Audio, Subtitle}[stream], Packet{PTS: at, DTS: at, Duration: 1})
		}
		if retiming := clock.Retiming(); retiming != nil && (retiming.Jumps < 1 || len(retiming.Shifts[0]) < 2) {
			t.Errorf("a mend that changes nothing: %+v", retiming)
		}
	})
}
