package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"headroom/test/testenv"
)

func TestEachCommitHasAHigherVersion(t *testing.T) {
	if _, err := exec.LookPath("dpkg"); err != nil {
		testenv.Missing(t, "dpkg")
	}
	script := filepath.Join(testenv.Root(), "hack", "dist", "version")
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", write(t, "config", []byte("[user]\nname = test\nemail = test@localhost\n")))
	succeed(t, os.WriteFile("file", nil, 0o644))
	const commit = "git commit -qam change --allow-empty"
	last := "0~"
	for _, step := range []struct{ do, want string }{
		{"true", "0.0.0-0.dev"},
		{"git init -q && git add file && " + commit, "0.0.0-0.dev.1.gHASH"},
		{commit + " && git tag nightly", "0.0.0-0.dev.2.gHASH"},
		{commit + " && git tag v1.0.0-rc.1", "1.0.0-rc.1"},
		{commit, "1.0.0-rc.1.dev.1.gHASH"},
		{commit + " && git tag v1.0.9", "1.0.9"},
		{"echo more >file", "1.0.10-0.dev.0.gHASH.dirty"},
		{commit, "1.0.10-0.dev.1.gHASH"},
		{commit + " && git tag v1.0.10-alpha", "1.0.10-alpha"},
	} {
		run(t, "sh", "-c", step.do)
		version := strings.TrimSpace(run(t, script))
		if got := regexp.MustCompile(`\.g[0-9a-f]{7}`).ReplaceAllString(version, ".gHASH"); got != step.want {
			t.Fatalf("after %s, it is %s, want %s", step.do, version, step.want)
		}
		packaged := strings.Replace(version, "-", "~", 1)
		run(t, "dpkg", "--compare-versions", last, "lt", packaged)
		last = packaged
	}
}
