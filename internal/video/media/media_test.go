package media

import (
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func rational(t *rapid.T) Rational {
	return Rational{rapid.Int64Range(1, 2000).Draw(t, "num"), rapid.Int64Range(1, 1<<31-1).Draw(t, "den")}
}

func TestRescaleIsExact(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		from, to, ticks := rational(t), rational(t), rapid.Int64Range(-1<<40, 1<<40).Draw(t, "ticks")
		exact := big.NewRat(ticks, 1)
		exact.Mul(exact, big.NewRat(from.Num, from.Den)).Quo(exact, big.NewRat(to.Num, to.Den))
		want, _ := new(big.Int).SetString(exact.FloatString(0), 10)
		if got := from.Rescale(ticks, to); want.IsInt64() && got != want.Int64() {
			t.Fatalf("got %d, want %s", got, want)
		}
		if got := ParseRational(from.String()); got != from {
			t.Fatalf("%s reads back as %s", from, got)
		}
	})
}

func TestParseRational(t *testing.T) {
	for text, want := range map[string]Rational{"4:3": {4, 3}, "0/0": {}, "0:1": {}, "N/A": {}, "": {}, "25": {}, "-1/2": {}} {
		if got := ParseRational(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestPixelFormats(t *testing.T) {
	for format, want := range map[PixelFormat][2]int{
		"yuv420p": {8, 420}, "yuvj422p": {8, 422}, "yuv422p10le": {10, 422}, "p010le": {10, 420}, "nv12": {8, 420},
		"gbrp12le": {12, 444}, "rgb24": {8, 444}, "rgb48be": {16, 444}, "gray10le": {10, 420}, "yuv410p": {8, 420},
	} {
		if got := [2]int{format.Depth(), format.Chroma()}; got != want {
			t.Errorf("%s: got %v, want %v", format, got, want)
		}
	}
}

func index(packets ...Packet) *Index {
	x := &Index{}
	for _, p := range packets {
		x.Add(p)
	}
	x.Finish()
	return x
}

func TestHiddenKeyframeIsASeekPointButNoFrame(t *testing.T) {
	x := index(Packet{PTS: -2, Key: true, Hidden: true}, Packet{PTS: 2, Duration: 7}, Packet{PTS: 0})
	if len(x.Frames) != 2 || x.Frames[0].PTS != 0 || x.KeyframeFor(0) != 0 || x.LastHold() != 7 || Step([]int64{0, 2, 9}) != 2 || x.Doubt != "" {
		t.Errorf("got %+v", x)
	}
}

func TestDoubtfulPackets(t *testing.T) {
	for name, x := range map[string]*Index{
		"no timestamp":     index(Packet{Key: true}, Packet{PTS: NoTimestamp}),
		"shared timestamp": index(Packet{Key: true}, Packet{PTS: 1}, Packet{PTS: 1}),
		"starts mid-GOP":   index(Packet{}, Packet{PTS: 1, Key: true}),
		"leading pictures": index(Packet{PTS: 2, Key: true}, Packet{PTS: 1}),
		"clock goes back":  index(Packet{PTS: 0, Key: true}, Packet{PTS: 9, Key: true}, Packet{PTS: 5, Key: true}),
	} {
		if x.Doubt == "" {
			t.Errorf("%s: the index is trusted", name)
		}
	}
}

func TestDecodedIndex(t *testing.T) {
	x := index(Packet{PTS: 0}, Packet{PTS: 1, Key: true, Size: 9}, Packet{PTS: 2, Size: 3})
	if decoded := x.Decoded([]int64{1, 2}); decoded.Untimed || !slices.Equal(decoded.Frames, []Frame{{PTS: 1, Size: 9}, {PTS: 2, Size: 3}}) {
		t.Errorf("got %+v", decoded)
	}
	if madeUp := x.Decoded([]int64{1, 5}); !madeUp.Untimed || len(madeUp.Keyframes) > 0 {
		t.Errorf("a time that no packet has leaves %+v", madeUp)
	}
}
