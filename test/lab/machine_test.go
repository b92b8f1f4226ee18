//go:build lab && linux

package lab

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// vmMark exists only in vm-lab, whose CPUs 0-3 are node 0 and 4-7 node 1, with siblings 0-1, 2-3 and so on.
const vmMark = "/.vm-lab"

// setting changes a kernel setting until the test ends.
func setting(t *testing.T, file, value, usual string) {
	t.Helper()
	write(t, file, value)
	t.Cleanup(func() { write(t, file, usual) })
}

func TestMachineIsSeen(t *testing.T) {
	inside(t, "vm-lab", vmMark)
	setting(t, "/sys/class/net/eth0/device/sriov_numvfs", "2", "0")
	setting(t, "/sys/devices/system/cpu/cpu1/online", "0", "1")
	drawing := run(t, headroom, "node", "show")
	want := `(?s)2 sockets, 2 NUMA nodes, 2 L3 groups, 4 cores, 7 CPUs.*NUMA node 0.* \[0\] \[2 3\]\n.*NUMA node 1.* \[4 5\] \[6 7\]\n` +
		`.*NIC eth0, .* 2 of 7 virtual functions\n +├─ VF  eth1, .*igbvf\n +└─ VF  eth2, .*Offline: CPU 1\n`
	if !regexp.MustCompile(want).MatchString(drawing) {
		t.Errorf("got\n%s", drawing)
	}
	type slot struct {
		CPUs string
		Node int `json:"numa_node"`
	}
	near := decode[struct{ Slots []slot }](t, run(t, headroom, "node", "plan", "--json", "--near", "eth2", "--reserved-cpus", "0"))
	if !slices.Equal(near.Slots, []slot{{"4-5", 1}, {"6-7", 1}}) {
		t.Errorf("beside a virtual function: %+v", near.Slots)
	}
}

// startIn starts a command in a new cgroup with some settings, and gives that group's directory.
func startIn(t *testing.T, settings map[string]string, cmd *exec.Cmd) string {
	t.Helper()
	group, err := os.MkdirTemp("/sys/fs/cgroup", "test")
	if err != nil {
		t.Fatal(err)
	}
	for file, value := range settings {
		write(t, filepath.Join(group, file), value)
	}
	dir, err := os.Open(group)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		write(t, filepath.Join(group, "cgroup.kill"), "1")
		_ = cmd.Wait()
	})
	return group
}

// chunkEncoders lists a group's processes that encode a part of the source.
func chunkEncoders(group, source string) (pids []int) {
	for word := range strings.FieldsSeq(read(group + "/cgroup.procs")) {
		if line := read("/proc/" + word + "/cmdline"); strings.Contains(line, source) && strings.Contains(line, "libx264") {
			pid, _ := strconv.Atoi(word)
			pids = append(pids, pid)
		}
	}
	return pids
}

var pagesOnNode = regexp.MustCompile(` N(\d+)=(\d+)`)

// placement reads the CPUs of all a process's threads, and its own pages on each node. A file's pages lie where its first reader was.
func placement(t *testing.T, pid int) (string, map[string]int) {
	t.Helper()
	all := cpus(t, "")
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	for _, status := range threads {
		all = all.Union(cpus(t, field(read(status), "Cpus_allowed_list:")))
	}
	pages := map[string]int{}
	for line := range strings.Lines(read(fmt.Sprintf("/proc/%d/numa_maps", pid))) {
		for _, on := range pagesOnNode.FindAllStringSubmatch(line, -1) {
			if count, _ := strconv.Atoi(on[2]); strings.Contains(line, " anon=") && !strings.Contains(line, " file=") {
				pages[on[1]] += count
			}
		}
	}
	return all.String(), pages
}

func TestMachineRunsAnEncode(t *testing.T) {
	inside(t, "vm-lab", vmMark)
	const frames = 80
	source := filepath.Join(t.TempDir(), "source.mp4")
	run(t, append(strings.Fields(fmt.Sprintf("ffmpeg -v error -f lavfi -i testsrc=s=320x180 -frames:v %d -pix_fmt yuv420p -preset ultrafast -g 10", frames)), source)...)
	for _, c := range []struct {
		name     string
		settings map[string]string
		// want is the CPUs of each worker, and threads how many it keeps busy.
		want    []string
		threads int
	}{
		{"no limit", nil, []string{"0-1", "2-3", "4-5", "6-7"}, 2},
		{"cpuset.cpus", map[string]string{"cpuset.cpus": "2-5"}, []string{"2-3", "4-5"}, 2},
		{"cpu.max", map[string]string{"cpu.max": "200000 100000"}, []string{"0-3", "4-7"}, 1},
		{"memory.max", map[string]string{"memory.max": "330M"}, []string{"0-3", "4-7"}, 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			var stdout, stderr bytes.Buffer
			cmd := exec.Command(headroom, "encode", source, "-o", t.TempDir()+"/out.mp4", "--json", "--preset", "veryfast", "--keyint", "20")
			cmd.Stdout, cmd.Stderr = &stdout, &stderr
			group := startIn(t, c.settings, cmd)
			held := holdEncoders(t, group, source, len(c.want))
			var got []string
			for _, pid := range held {
				list, pages := placement(t, pid)
				got = append(got, list)
				t.Logf("a worker has CPUs %s, and these pages on each node: %v", list, pages)
				if node := strconv.Itoa(cpus(t, list).List()[0] / 4); len(pages) != 1 || pages[node] == 0 {
					t.Errorf("not all its memory is on node %s", node)
				}
			}
			if slices.Sort(got); !slices.Equal(got, c.want) || len(chunkEncoders(group, source)) != len(c.want) {
				t.Errorf("%d workers are on %v, want %v", len(chunkEncoders(group, source)), got, c.want)
			}
			if c.settings == nil {
				if d := diagnose(t, headroom, "doctor", "--ffmpeg", "/absent"); len(d.Encoders) != len(held) || len(d.Findings) != 1 {
					t.Errorf("beside the absent ffmpeg, the doctor finds fault with Headroom's own workers: %+v", d)
				}
			}
			for _, pid := range held {
				_ = syscall.Kill(pid, syscall.SIGCONT)
			}
			if err := cmd.Wait(); err != nil {
				t.Fatalf("%v\n%s", err, &stderr)
			}
			report := decode[struct {
				Workers, Threads int
				Outputs          []struct{ Frames int }
			}](t, stdout.String())
			kills := field(read(group+"/memory.events"), "oom_kill")
			if report.Workers != len(c.want) || report.Threads != c.threads || report.Outputs[0].Frames != frames || kills != "0" {
				t.Errorf("got %+v, with %s killed for memory", report, kills)
			}
		})
	}
}

// holdEncoders stops each worker once it has opened its output, so that none ends and lends its CPUs to another.
func holdEncoders(t *testing.T, group, source string, count int) []int {
	t.Helper()
	held := map[int]bool{}
	await(t, fmt.Sprint(count, " workers"), func() bool {
		if read(group+"/cgroup.procs") == "" {
			t.Fatalf("the encode ended after %d workers were seen", len(held))
		}
		for _, pid := range chunkEncoders(group, source) {
			// x264 lays out its pictures as it opens, and they are most of a worker's memory.
			if own, _ := strconv.Atoi(field(read(fmt.Sprintf("/proc/%d/status", pid)), "RssAnon:")); own > 16<<10 && !held[pid] {
				held[pid] = syscall.Kill(pid, syscall.SIGSTOP) == nil
			}
		}
		return len(held) >= count
	})
	return slices.Collect(maps.Keys(held))
}

func TestMachineIsDiagnosed(t *testing.T) {
	inside(t, "vm-lab", vmMark)
	// A shell stands in for the encoder, since only its place is judged.
	spin := func(settings map[string]string, script string) int {
		cmd := exec.Command("sh", "-c", script)
		group := startIn(t, settings, cmd)
		await(t, "the quota to bite", func() bool {
			count, _ := strconv.Atoi(field(read(group+"/cpu.stat"), "nr_throttled"))
			return settings["cpu.max"] == "" || count >= 10
		})
		return cmd.Process.Pid
	}
	const idle, busy = "exec sleep 600", "while :; do :; done"
	want := map[int][]string{
		0: {"huge-pages", "huge-pages", "missing-encoder"},
		spin(map[string]string{"cpuset.cpus": "4-5"}, idle): nil,
		spin(map[string]string{"cpuset.cpus": "2-5"}, idle): {"numa-split"},
		spin(map[string]string{"cpuset.cpus": "1-2"}, idle): {"half-cores"},
		spin(nil, idle): {"not-pinned"},
		spin(map[string]string{"cpuset.cpus": "0-1", "cpu.max": "5000 100000"}, busy): {"throttling"},
	}
	setting(t, "/sys/kernel/mm/transparent_hugepage/enabled", "never", "always")
	setting(t, "/proc/sys/vm/nr_hugepages", "256", "0")
	command := []string{headroom, "doctor", "--ffmpeg", "/absent"}
	for pid := range want {
		if pid != 0 {
			command = append(command, "--process", strconv.Itoa(pid))
		}
	}
	d := diagnose(t, command...)
	for pid, checks := range want {
		if !slices.Equal(d.about(pid), checks) {
			t.Errorf("about process %d the doctor found %v, want %v", pid, d.about(pid), checks)
		}
	}
}
