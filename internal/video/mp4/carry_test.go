package mp4

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func drawBox(t *rapid.T, depth int) *Box {
	b := &Box{Name: rapid.SampledFrom([]string{"moov", "trak", "mdia", "udta", "meta", "ilst", "stsd", "hdlr", "xxxx"}).Draw(t, "name")}
	b.Data = rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 8, 12, 'a'}), 0, 12).Draw(t, "data")
	for range rapid.IntRange(0, depth).Draw(t, "children") {
		b.Children = append(b.Children, drawBox(t, depth-1))
	}
	return b
}

func TestABoxIsWrittenAsItWasRead(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		stored := drawBox(t, 3).Bytes()
		if again := ParseBox(string(stored[4:8]), stored[8:]).Bytes(); !bytes.Equal(again, stored) {
			t.Fatalf("%q became %q", stored, again)
		}
	})
}

func longs(numbers ...int64) (data []byte) {
	for _, n := range numbers {
		data = appendNumber(data, n, 4)
	}
	return data
}

// tinyMovie has one track of 100 ticks a second, in a movie of 10, with a chunk for each of two samples.
func tinyMovie(moovFirst bool, filler int) []byte {
	parent := func(name string, children ...*Box) *Box { return &Box{Name: name, Children: children} }
	leaf := func(name string, numbers ...int64) *Box { return &Box{Name: name, Data: longs(numbers...)} }
	trak := parent("trak", leaf("tkhd", 0, 0, 0, 7, 0, 20, 0, 0, 0), parent("mdia", leaf("mdhd", 0, 0, 0, 100, 200),
		parent("minf", parent("stbl", leaf("stsc", 0, 1, 1, 1, 1), leaf("stsz", 0, 0, 2, 3, 3), leaf("stco", 0, 2, 8, 11)))))
	moov := parent("moov", leaf("mvhd", 0, 0, 0, 10, 20, 8), trak, &Box{Name: "udta", Data: make([]byte, filler)})
	mdat := (&Box{Name: "mdat", Data: []byte("onetwo")}).Bytes()
	if !moovFirst {
		return moov.appendTo(mdat)
	}
	size := int64(len(moov.Bytes()))
	setChunkOffsets(trak, []int64{size + 8, size + 11})
	return append(moov.Bytes(), mdat...)
}

func TestEditingKeepsEverySampleWhereItsTrackSaysItIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "draft.mp4")
	testenv.Check(t, func(t *rapid.T) {
		before, after := rapid.IntRange(0, 20).Draw(t, "before"), rapid.IntRange(0, 20).Draw(t, "after")
		data, copies := tinyMovie(rapid.Bool().Draw(t, "moov first"), before), rapid.IntRange(0, 2).Draw(t, "copies")
		source, errSource := ReadMovie(bytes.NewReader(data), int64(len(data)), true)
		errWrite := os.WriteFile(path, data, 0o600)
		errEdit := Edit(path, func(m *Movie) error {
			*m.Moov.Find("udta") = Box{Name: "udta", Data: make([]byte, after)}
			return m.Carry(source, Cargo{Tracks: slices.Repeat([]int64{7}, copies)})
		})
		edited, _ := os.ReadFile(path)
		m, err := ReadMovie(bytes.NewReader(edited), int64(len(edited)), true)
		if errSource != nil || errWrite != nil || errEdit != nil || err != nil {
			t.Fatal(errSource, errWrite, errEdit, err)
		}
		if len(m.Moov.All("trak")) != 1+copies || m.Parts[len(m.Parts)-1].Name == "" {
			t.Fatalf("it has %d tracks, in the parts %v", len(m.Moov.All("trak")), m.Parts)
		}
		for i, trak := range m.Moov.All("trak") {
			at := chunkOffsets(trak)
			if got := string(edited[at[0]:][:3]) + string(edited[at[1]:][:3]); got != "onetwo" || trak.ID() != int64(7+i) {
				t.Fatalf("track %d has the samples %q", trak.ID(), got)
			}
		}
	})
}

func TestOffsetsBeyondFourGigabytesGetAWiderTable(t *testing.T) {
	data := tinyMovie(true, 0)
	m, _ := ReadMovie(bytes.NewReader(data), int64(len(data)), true)
	trak := m.Moov.Find("trak")
	setChunkOffsets(trak, []int64{m.Parts[0].End, 1<<32 - 10})
	m.Moov.Find("udta").Data = make([]byte, 100)
	growth := int64(len(m.settle(m.Parts[0]))) - m.Parts[0].End
	if got, want := chunkOffsets(trak), []int64{m.Parts[0].End + growth, 1<<32 - 10 + growth}; growth != 108 || !slices.Equal(got, want) {
		t.Errorf("it grew by %d, and the offsets are %d; want 108 and %d", growth, got, want)
	}
}

func TestACopiedTrackMovesWithTheOrigin(t *testing.T) {
	for _, c := range []struct {
		edits  []int64
		origin time.Duration
		want   []editEntry
	}{
		{nil, 0, []editEntry{{2000, 0, normalRate}}},
		{nil, 500 * time.Millisecond, []editEntry{{1500, 50, normalRate}}},
		{nil, -time.Second, []editEntry{{1000, -1, normalRate}, {2000, 0, normalRate}}},
		{[]int64{100, -1, normalRate, 10, 30, normalRate}, 10 * time.Second, []editEntry{{1000, 30, normalRate}}},
		{[]int64{100, -1, normalRate, 10, 30, normalRate}, 9 * time.Second, []editEntry{{1000, -1, normalRate}, {1000, 30, normalRate}}},
	} {
		data := tinyMovie(true, 0)
		m, _ := ReadMovie(bytes.NewReader(data), int64(len(data)), true)
		trak := m.Moov.Find("trak")
		trak.Ensure("edts").Ensure("elst").Data = append(longs(0, int64(len(c.edits)/3)), longs(c.edits...)...)
		retime(trak, 10, 1000, c.origin)
		var got []editEntry
		for rows := trak.Find("edts", "elst").fields()[8:]; len(rows) > 0; rows = rows[20:] {
			got = append(got, editEntry{rows.i64(0), rows.i64(8), rows.u32(16)})
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%v from %s gives %v, want %v", c.edits, c.origin, got, c.want)
		}
	}
}

func FuzzCarry(f *testing.F) {
	f.Add(tinyMovie(true, 4))
	f.Fuzz(func(t *testing.T, data []byte) {
		source, err := ReadMovie(bytes.NewReader(data), int64(len(data)), true)
		if err != nil {
			return
		}
		own := tinyMovie(true, 0)
		m, _ := ReadMovie(bytes.NewReader(own), int64(len(own)), true)
		if err := m.Carry(source, Cargo{Made: []Made{{ID: 7}}, Tracks: []int64{7}}); err == nil && m.sampleBytes > int64(len(data)) {
			t.Fatalf("%d bytes gave %d of samples", len(data), m.sampleBytes)
		}
	})
}
