//go:build linux

package nodeconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFlagIsAddedBesideTheOthers(t *testing.T) {
	for text, want := range map[string]string{
		"KUBELET_EXTRA_ARGS=\n":                           "KUBELET_EXTRA_ARGS=--new=/a \n",
		"# KUBELET_EXTRA_ARGS=\nKUBELET_EXTRA_ARGS=--b=1": "# KUBELET_EXTRA_ARGS=\nKUBELET_EXTRA_ARGS=--new=/a --b=1",
		"KUBELET_EXTRA_ARGS=\"--b=1 \\\n  --c=2\"\nA=1\n": "KUBELET_EXTRA_ARGS=\"--new=/a --b=1 \\\n  --c=2\"\nA=1\n",
		" KUBELET_EXTRA_ARGS='--b=1'\n":                   " KUBELET_EXTRA_ARGS='--new=/a --b=1'\n",
		"A=1":                                             "A=1\nKUBELET_EXTRA_ARGS='--unit=1 --new=/a'\n",
	} {
		file := filepath.Join(t.TempDir(), "my kubelet")
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		step := ExtraArgs{File: file, Value: "--unit=1", Assigned: strings.Contains(text, ExtraArgsVariable)}.add("--new=/a")
		out, err := exec.Command("sh", "-c", step.Command).CombinedOutput()
		if got, _ := os.ReadFile(file); err != nil || string(got) != want {
			t.Errorf("%s made %q of %q: %s", step.Command, got, text, out)
		}
	}
}
