package workdir

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"headroom/internal/encode/ffmpeg"
	"headroom/internal/storage/files"
	"headroom/internal/storage/store"
	"headroom/internal/text/diag"
)

func TestADraftLiesOnItsOutputsFileSystem(t *testing.T) {
	out := filepath.FromSlash("films/a.mkv")
	for name, c := range map[string]struct {
		paths         Paths
		work, holders string
	}{
		"by default":     {For(out, ""), "films", "films"},
		"with a workDir": {For(out, "fast"), "fast", "films"},
		"for S3":         {For("s3://films/a.mkv", "fast"), "fast", "fast"},
		"in a pod":       {ForOneOfSeveral(out, "tmp", "shared"), "tmp", "films"},
		"only encoding":  {Scratch("tmp"), "tmp", "tmp"},
	} {
		if filepath.Dir(c.paths.Dir) != c.work || filepath.Dir(filepath.Dir(c.paths.Draft)) != c.holders {
			t.Errorf("%s: %+v", name, c.paths)
		}
	}
	if a, b := ForOneOfSeveral(out, "tmp", "shared"), ForOneOfSeveral(out, "tmp", "shared"); a.Draft == b.Draft || a.Dir == b.Dir {
		t.Errorf("two joins share %+v", a)
	}
}

func TestOnlyKeptWorkOutlastsARun(t *testing.T) {
	root := t.TempDir()
	paths := For(filepath.Join(root, "out", "a.mkv"), filepath.Join(root, "work"))
	for _, keep := range []bool{true, false} {
		dir, err := Open(paths, files.Model{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Open(paths, files.Model{}); err == nil || diag.Of(err).Code != diag.OutputLocked {
			t.Errorf("a second run gets %v", err)
		}
		var receipt store.Receipt
		err = cmp.Or(os.WriteFile(dir.DraftOf("a"), []byte("chunk"), 0o666), dir.Store(t.Context(), "a", &receipt), dir.Release(keep))
		left, _ := os.ReadDir(filepath.Join(root, "out"))
		if _, kept := Peek(paths).Receipt("a"); err != nil || kept != keep || receipt.Size != 5 || len(left) > 0 {
			t.Errorf("keep %t: %v; the chunk of %d bytes is kept: %t, and beside the output are %v", keep, err, receipt.Size, kept, left)
		}
	}
}

func TestAFullDiskIsNamed(t *testing.T) {
	dir := t.TempDir()
	for cause, want := range map[error]diag.Code{
		syscall.ENOSPC: diag.DiskFull, &ffmpeg.Error{Cause: ffmpeg.DiskFull}: diag.DiskFull, errors.New("other"): diag.Failed, context.Canceled: diag.Cancelled,
	} {
		if got := diag.Of(BlameDisk(cause, dir)); got.Code != want {
			t.Errorf("%v: %+v", cause, got)
		}
	}
}

func TestADraftIsTidiedWithoutItsWorkDirectory(t *testing.T) {
	out, below := t.TempDir(), t.TempDir()
	paths := For(filepath.Join(out, "a.mkv"), below)
	dir, err := Open(paths, files.Model{})
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(os.WriteFile(paths.Draft, nil, 0o600), dir.Close(), os.RemoveAll(below), Tidy(paths))
	if left, _ := os.ReadDir(out); err != nil || len(left) > 0 {
		t.Errorf("it left %v (%v)", left, err)
	}
}

func TestTryMakesADirectoryOrRefusesIt(t *testing.T) {
	below := filepath.Join(t.TempDir(), "new")
	file := filepath.Join(below, "file")
	if err := cmp.Or(Try(below), os.WriteFile(file, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(below); len(left) != 1 || diag.Of(Try(filepath.Join(file, "work"))).Code != diag.OutputUnwritable {
		t.Errorf("it left %v, or took a file for a directory", left)
	}
}
