package testenv

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// Helm is the path of that program.
func Helm(t *testing.T) string {
	t.Helper()
	helm, err := exec.LookPath("helm")
	if err != nil {
		if helm, err = exec.LookPath(filepath.Join(Root(), ".tools", "bin", "helm")); err != nil {
			Missing(t, "Helm; run hack/get-helm")
		}
	}
	return helm
}
