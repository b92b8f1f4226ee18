package media

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func TestATimecodeMovesWithTheFirstFrame(t *testing.T) {
	pal, ntsc, ntsc60 := Rational{25, 1}, Rational{30000, 1001}, Rational{60000, 1001}
	frames := Rational{1001, 30000}.Duration
	for _, c := range []struct {
		label    string
		by       time.Duration
		from, to Rational
		want     string
	}{
		{"10:00:00:24", 40 * time.Millisecond, pal, pal, "10:00:01:00"},
		{"23:59:59:00", 2 * time.Second, pal, pal, "00:00:01:00"},
		{"00:00:59;29", frames(1), ntsc, ntsc, "00:01:00;02"},
		{"00:09:59;29", frames(1), ntsc, ntsc, "00:10:00;00"},
		{"00:00:00;00", frames(107892), ntsc, ntsc, "01:00:00;00"},
		{"00:00:59:29", frames(1), ntsc, ntsc, "00:01:00:00"},
		{"01:00:00:40", 0, Rational{50, 1}, pal, "01:00:00:20"},
		{"01:01:00;04", 0, ntsc60, ntsc, "01:01:00;02"},
		{"00:00:00:40", 0, pal, pal, ""},
		{"noon", 0, pal, pal, ""},
	} {
		if got := MoveTimecode(c.label, c.by, c.from, c.to); got != c.want {
			t.Errorf("%s and %s is %q, want %q", c.label, c.by, got, c.want)
		}
	}
	testenv.Check(t, func(t *rapid.T) {
		a, b := rapid.Int64Range(0, 1e6).Draw(t, "a"), rapid.Int64Range(0, 1e6).Draw(t, "b")
		twice := MoveTimecode(MoveTimecode("00:00:00;00", frames(a), ntsc, ntsc), frames(b), ntsc, ntsc)
		if once := MoveTimecode("00:00:00;00", frames(a+b), ntsc, ntsc); once != twice {
			t.Fatalf("two moves give %s, and one %s", twice, once)
		}
	})
}
