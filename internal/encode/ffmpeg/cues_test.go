package ffmpeg

import (
	"reflect"
	"testing"
	"time"
)

const cueListing = `#tb 0: 1/1000
#tb 1: 1/90000
0,        500,        500,      500,        5, 0x05a90208
0,       1000,       1000,     1000,        0, 0x00000000
1,     180000,     180000,        0,      912, 0x07a2025c, F=0x0
`

func TestParseCues(t *testing.T) {
	want := [][]Cue{{{500 * time.Millisecond, 500 * time.Millisecond, "0x05a90208"}}, {{2 * time.Second, 0, "0x07a2025c"}}}
	if got := parseCues(cueListing, 2); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzParseCues(f *testing.F) {
	f.Add(cueListing)
	f.Add("#tb -1: 1/1\n-1,0,0,0,1,x\n#tb 7: 1/1\n7,0,0,0,1,x")
	f.Fuzz(func(t *testing.T, listing string) {
		if got := parseCues(listing, 2); len(got) != 2 {
			t.Errorf("got %d streams", len(got))
		}
	})
}
