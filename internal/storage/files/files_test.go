package files

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPublishReplacesOnlyWhenAllowed(t *testing.T) {
	draft, final := filepath.Join(t.TempDir(), "draft"), filepath.Join(t.TempDir(), "final")
	must(t, os.WriteFile(draft, []byte("new"), 0o644))
	must(t, os.WriteFile(final, []byte("old"), 0o644))
	err := Publish(draft, final, false)
	if data, _ := os.ReadFile(final); !errors.Is(err, fs.ErrExist) || string(data) != "old" {
		t.Errorf("got %v, and the file holds %q", err, data)
	}
	must(t, Publish(draft, final, true))
	if data, _ := os.ReadFile(final); string(data) != "new" {
		t.Errorf("the file holds %q", data)
	}
}

// Stamps hold a sample, so its value may never change.
func TestASampleSeesBothEndsAndEveryStretchBetween(t *testing.T) {
	data := make([]byte, 9<<20)
	sample := func() string {
		text, err := Sample(bytes.NewReader(data), int64(len(data)), Many)
		must(t, err)
		return text
	}
	plain := sample()
	if plain != "d79c0e35a60f2740" {
		t.Errorf("got %s", plain)
	}
	stretch := len(data) / 60
	for _, span := range [][2]int{{0, 1}, {len(data) - 1, 1}, {1 << 20, stretch}, {5 << 20, stretch}} {
		changed := data[span[0]:][:span[1]]
		if copy(changed, bytes.Repeat([]byte{1}, span[1])); sample() == plain {
			t.Errorf("%d bytes at %d go unseen", span[1], span[0])
		}
		clear(changed)
	}
}
