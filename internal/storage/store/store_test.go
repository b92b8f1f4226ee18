package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"headroom/internal/storage/files"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAWholeObjectHasAReceipt(t *testing.T) {
	d, err := Open(filepath.Join(t.TempDir(), "work"))
	must(t, err)
	defer d.Close()
	must(t, os.WriteFile(d.Path(files.Draft("a.nut")), []byte("frames"), 0o644))
	if _, ok := d.Receipt("a.nut"); ok || d.HoldsWork() {
		t.Error("a draft counts as stored")
	}
	must(t, d.Accept("a.nut", Receipt{Payload: 5}))
	if r, ok := d.Receipt("a.nut"); !ok || r.Payload != 5 || !d.HoldsWork() {
		t.Errorf("got %+v, %v", r, ok)
	}
	must(t, os.WriteFile(d.Path("a.nut"), []byte("fr4mes"), 0o644))
	if _, ok := d.Receipt("a.nut"); ok {
		t.Error("a damaged object counts as stored")
	}
}

func TestSecondOpenIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "work")
	d, err := Open(path)
	must(t, err)
	if _, err := Open(path); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v", err)
	}
	must(t, d.Destroy())
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the directory is left: %v", err)
	}
}
