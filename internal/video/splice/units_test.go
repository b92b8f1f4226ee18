package splice

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/video/framedata"
	"headroom/test/testenv"
)

// zeroHeavy draws bytes that often need an escape.
var zeroHeavy = rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 1, 3, 4, 0x80, 0xff}), 0, 40)

func TestASliceKeepsItsDataUnderAnotherID(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		// Each starts a picture, and names PPS 0.
		s, start := syntax{rapid.Bool().Draw(t, "hevc")}, []byte{0x65, 0b1_0001000, 0b1_0000000}
		if s.hevc {
			start = []byte{0x28, 1, 0b10_1_00000}
		}
		data, to := append(zeroHeavy.Draw(t, "data"), 0x80), ids{pps: rapid.IntRange(15, 30).Draw(t, "id")}
		got := s.renumber(framedata.Escape(slices.Concat(start, data)), to)
		raw := framedata.Unescape(got)
		if named := s.fields(got, spell(got))[0].id; named != (id{pps, to[pps]}) {
			t.Fatalf("it names %v", named)
		} else if !bytes.Equal(raw[len(start)+1:], data) || !bytes.Equal(framedata.Escape(raw), got) {
			t.Fatalf("the data %x became %x", data, got)
		}
	})
}

func TestAnyUnitCanBeRead(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		s, header := syntax{rapid.Bool().Draw(t, "hevc")}, rapid.SampledFrom([]byte{6, 7, 8, 64, 66, 68, 78}).Draw(t, "header")
		u := slices.Concat([]byte{header, 1}, zeroHeavy.Draw(t, "rest"))
		if found := s.idOf(u); s.isSEI(u) && found.kind != noSet {
			t.Fatalf("SEI is taken for %v", found)
		}
		for _, message := range s.messages(u, func(int) bool { return true }) {
			if message[0] != header || !bytes.Equal(framedata.Escape(framedata.Unescape(message)), message) {
				t.Fatalf("%x is no unit", message)
			}
		}
	})
}
