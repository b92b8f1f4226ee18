//go:build unix

package kubelet

import (
	"os"
	"path/filepath"
	"testing"

	"headroom/internal/node/nodeconfig"
)

func TestInstalledVersion(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if got, err := InstalledVersion(t.Context(), false); got != 0 || err != nil {
		t.Errorf("with no kubelet: %v, %v", got, err)
	}
	for program, c := range map[string]struct {
		says string
		want nodeconfig.Version
	}{
		"kubelet": {"Kubernetes v1.31.4-eks-2d5f260", 31},
		"k3s":     {"k3s version v1.33.1+k3s1 (99d91538)\ngo version go1.24.2", 33},
	} {
		if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\necho '"+c.says+"'\n"), 0o755); err != nil {
			t.Fatal(err)
		}
		if got, err := InstalledVersion(t.Context(), program == "k3s"); got != c.want || err != nil {
			t.Errorf("%s: got %v, %v", program, got, err)
		}
	}
}
