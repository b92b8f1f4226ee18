package cputime

import (
	"fmt"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"headroom/test/testenv"
)

func TestStatIsReadByCPUNumberWithGapsForThoseOffline(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		text, want := "cpu  1 2 3 4 5 6 7 8 9 10\n", []cpu(nil)
		for range rapid.IntRange(1, 40).Draw(t, "online") {
			n := rapid.SliceOfN(rapid.Int64Range(0, 1<<50), 5, 5).Draw(t, "counts")
			want = append(append(want, make([]cpu, rapid.IntRange(0, 3).Draw(t, "offline"))...), cpu{true, n[3] + n[4], n[1]})
			text += fmt.Sprintf("cpu%d %d %d %d %d %d 0 7 0 0 0\n", len(want)-1, n[0], n[1], n[2], n[3], n[4])
		}
		if got := parseStat([]byte(text + "intr 5 0 0\nctxt 9\n")); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v of\n%s", got, text)
		}
	})
}
