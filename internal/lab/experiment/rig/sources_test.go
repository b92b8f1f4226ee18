package rig

import (
	"os"
	"path/filepath"
	"testing"
)

func TestChartSumFollowsTheFiles(t *testing.T) {
	sums := func(text string) (ofDir, ofArchive string) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "values.yaml"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return ChartSum(dir), ChartSum(filepath.Join(dir, "values.yaml"))
	}
	dir, archive := sums("a: 1")
	if moved, _ := sums("a: 1"); moved != dir {
		t.Errorf("a chart that has moved has %q, and had %q", moved, dir)
	}
	if editedDir, editedArchive := sums("a: 2"); editedDir == dir || editedArchive == archive {
		t.Errorf("an edit leaves %q and %q", editedDir, editedArchive)
	}
	if got := ChartSum("repository/chart"); got != "" {
		t.Errorf("a chart that is not here has %q", got)
	}
}
