package seal

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cespare/xxhash/v2"

	"headroom/test/testenv"
)

func sealed(t *testing.T, name string) (path string, data []byte) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	if out, err := exec.Command("ffmpeg", "-v", "error", "-f", "lavfi", "-i", "color=s=32x32:d=0.2", path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	size, err := Write(t.Context(), path, 7)
	if data, _ = os.ReadFile(path); err != nil || size != int64(len(data)) {
		t.Fatalf("it says %d of %d bytes: %v", size, len(data), err)
	}
	return path, data
}

func intact(data []byte) bool {
	source, intact := Check(context.Background(), bytes.NewReader(data), int64(len(data)))
	return intact && source == 7
}

func TestAnyChangeBreaksTheSeal(t *testing.T) {
	for _, name := range []string{"a.mp4", "a.mov", "a.mkv", "a.webm"} {
		path, data := sealed(t, name)
		if out, err := exec.Command("ffmpeg", "-v", "warning", "-i", path, "-f", "null", "-").CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("%s no longer plays cleanly: %v: %s", name, err, out)
		}
		if !intact(data) || intact(data[:len(data)-1]) || intact(append(bytes.Clone(data), 0)) {
			t.Errorf("%s: the seal does not tell its own length", name)
		}
		for i := range data {
			if data[i]++; intact(data) {
				t.Errorf("%s: byte %d can change", name, i)
			}
			data[i]--
		}
	}
}

func TestAnEditInPlaceBreaksTheSeal(t *testing.T) {
	if _, err := exec.LookPath("mkvpropedit"); err != nil {
		testenv.Missing(t, "mkvpropedit")
	}
	path, _ := sealed(t, "a.mkv")
	if out, err := exec.Command("mkvpropedit", path, "--edit", "track:1", "--set", "language=fre").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if data, _ := os.ReadFile(path); intact(data) {
		t.Error("it counts as unchanged")
	}
}

// endless is a file that is never read to its end. Its first read cancels.
type endless struct{ cancel func() }

func (e endless) Read(p []byte) (int, error) {
	e.cancel()
	return len(p), nil
}

func TestAHashIsOfAllAFileUnlessItIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	data := bytes.Repeat([]byte("seven b"), 3<<20)
	if sum, err := hash(ctx, bytes.NewReader(data)); err != nil || sum != Sum(xxhash.Sum64(data)) {
		t.Errorf("got %x, %v", sum, err)
	}
	if _, err := hash(ctx, endless{cancel}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
