package runner

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"headroom/internal/serve/resource"
)

func TestAJobIsCutForItsShareAndKeepsThoseCuts(t *testing.T) {
	t.Parallel()
	if runtime.GOMAXPROCS(0) < 2 {
		t.Skip("one CPU cannot be shared")
	}
	r := newRig(t, resource.Request{Source: "in.mp4", Output: "alone.mp4"})
	r.task.Recipe.RawMessage = []byte(`{"video": {"preset": "ultrafast", "keyint": 25}}`)
	source, large := filepath.Join(r.root, "in.mp4"), filepath.Join(r.root, "large")
	must(exec.Command("ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=128x72:d=8", "-preset", "ultrafast", "-g", "25", source).Output())
	must(0, errors.Join(os.WriteFile(large, nil, 0o600), os.Truncate(large, 1e9)))
	alone := r.attempt().Results[0]

	r.task.Output, r.task.Peers, r.task.Journal = "beside.mp4", []string{large, r.root, "s3://bucket/key"}, nil
	r.saving = func(entry []byte) error {
		if publishing(entry) {
			return errors.New("killed")
		}
		return nil
	}
	r.attempt()
	r.task.Peers, r.saving = nil, func([]byte) error { return nil }
	if beside := r.attempt().Results[0]; beside.Error != nil || beside.Chunks >= alone.Chunks || beside.Reused != beside.Chunks {
		t.Errorf("alone it has %d chunks; begun beside a large source, it ends as %+v", alone.Chunks, beside)
	}
}
