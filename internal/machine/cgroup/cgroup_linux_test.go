package cgroup

import (
	"os"
	"path/filepath"
	"testing"
)

// The limits of real groups are tested through the program, in test/limits_linux_test.go.
func TestLimits(t *testing.T) {
	const v2 = "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"
	for name, c := range map[string]struct {
		cgroup, mounts string
		files          map[string]string
		want           Limits
	}{
		"v2, limited above": {"0::/pod/app\n", v2, map[string]string{
			"pod/app/cpu.max": "max 100000", "pod/app/memory.max": "max", "pod/cpu.max": "150000 100000",
			"pod/memory.max": "1000", "pod/memory.current": "700", "pod/memory.stat": "anon 200\ninactive_file 400\nactive_file 100",
		}, Limits{CPUs: 1.5, Memory: 800}},
		"v2, in a namespace": {"0::/\n", v2, map[string]string{
			"cpu.max": "50000 100000", "memory.max": "max", "memory.high": "500",
		}, Limits{CPUs: 0.5, Memory: 500}},
		"v2, unlimited": {"0::/app\n", v2, map[string]string{"app/cpu.max": "max 100000", "app/memory.max": "max"}, Limits{}},
		"v1, in a container, beside v2": {"5:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n", v2 +
			"31 20 0:27 /docker/abc /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n" +
			"32 20 0:28 /docker/abc /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n", map[string]string{
			"cpu,cpuacct/cpu.cfs_quota_us": "400000", "cpu,cpuacct/cpu.cfs_period_us": "100000",
			"memory/memory.limit_in_bytes": "9223372036854771712", "memory/memory.usage_in_bytes": "300",
			"memory/memory.stat": "hierarchical_memory_limit 2000\ntotal_inactive_file 200",
		}, Limits{CPUs: 4, Memory: 1900}},
		"v1, unlimited": {"5:memory,cpu:/\n", "32 20 0:28 / /sys/fs/cgroup rw - cgroup cgroup rw,memory,cpu\n", map[string]string{
			"cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "100000", "memory.limit_in_bytes": "9223372036854771712",
		}, Limits{}},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			write := func(name, text string) {
				path := filepath.Join(root, name)
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			write("proc/7/cgroup", c.cgroup)
			write("proc/7/mountinfo", c.mounts)
			if err := os.Symlink("7", filepath.Join(root, "proc/self")); err != nil {
				t.Fatal(err)
			}
			for name, text := range c.files {
				write("sys/fs/cgroup/"+name, text+"\n")
			}
			if got := Find(root).Limits(); got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}
