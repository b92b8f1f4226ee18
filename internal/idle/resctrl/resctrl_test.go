package resctrl

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"headroom/api/v1alpha1"
	"headroom/internal/idle/colocate"
	"headroom/test/topologytest"
)

func TestAGroupComesAndGoesOnADumpOfAnIntelMachine(t *testing.T) {
	f := FS(filepath.Join(topologytest.Unpack(t, "resctrl-4-domains"), "sys/fs/resctrl"))
	whole := f.read("schemata")
	before, _ := os.ReadDir(string(f))
	if err := f.Set(colocate.Schemata(v1alpha1.CachePolicy{L3Percent: 30, MemoryBandwidthPercent: 44}, f.Resources())); err != nil {
		t.Fatal(err)
	}
	if got := f.read(group, "schemata"); got != "L3:0=3f;1=3f;2=3f;3=3f\nMB:0=50;1=50;2=50;3=50" {
		t.Errorf("wrote %q", got)
	}
	for _, threads := range [][]int{{7, 8}, {8, 9}} {
		if err := f.Add(threads); err != nil {
			t.Fatal(err)
		}
	}
	if got := f.read(group, "tasks"); got != "7\n8\n9" {
		t.Errorf("added %q", got)
	}
	err := f.Remove()
	if after, _ := os.ReadDir(string(f)); err != nil || f.Remove() != nil || len(after) != len(before) || f.read("schemata") != whole {
		t.Errorf("left %v: %v", after, err)
	}
}

// These trees are written from the kernel's documentation, since there is no dump of such machines.
func TestOtherMachines(t *testing.T) {
	for name, c := range map[string]struct {
		files     map[string]string
		bandwidth int32
		want      string
	}{
		"none":           {},
		"AMD":            {amd, 50, "MB:0=80;8=80\nL3:0=1f;8=1f\n"},
		"AMD, unlimited": {amd, 100, "MB:0=2048;8=2048\nL3:0=1f;8=1f\n"},
		"code and data apart, bandwidth in MiB/s": {map[string]string{
			"schemata":             "L3DATA:0=7\nL3CODE:0=7\n    L2:0=ff\n    MB:0=4294967295\n",
			"info/L3DATA/cbm_mask": "7", "info/L3DATA/min_cbm_bits": "2", "info/L3CODE/cbm_mask": "7", "info/L3CODE/min_cbm_bits": "2", "info/MB/bandwidth_gran": "10",
		}, 50, "L3DATA:0=3\nL3CODE:0=3\n"},
	} {
		dir, files := t.TempDir(), fstest.MapFS{}
		for path, text := range c.files {
			files[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if err := os.CopyFS(dir, files); err != nil {
			t.Fatal(err)
		}
		if got := colocate.Schemata(v1alpha1.CachePolicy{L3Percent: 30, MemoryBandwidthPercent: c.bandwidth}, FS(dir).Resources()); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

var amd = map[string]string{
	"schemata":         "  SMBA:0=2048;8=2048\n    MB:0=2048;8=2048\n    L3:0=ffff;8=ffff\n",
	"info/L3/cbm_mask": "ffff", "info/L3/min_cbm_bits": "0", "info/MB/min_bandwidth": "0", "info/MB/bandwidth_gran": "1", "info/MB/delay_linear": "0",
}
