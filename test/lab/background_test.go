//go:build lab && linux

package lab

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"headroom/internal/machine/process"
	"headroom/internal/machine/yield"
)

// These tests need no lab, but root and an otherwise idle machine: on a busy one, background work does not advance.

// background is an encode that would take minutes.
type background struct {
	*exec.Cmd
	stdout bytes.Buffer
}

// inBackground returns once an encoder runs in the idle class.
func inBackground(t *testing.T, as *syscall.Credential) *background {
	t.Helper()
	dir := t.TempDir()
	run(t, "cp", headroom, dir)
	run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=size=160x90", "-t", "20", "-preset", "ultrafast", "-g", "25", dir+"/in.mp4")
	run(t, "chmod", "-R", "a+rwX", filepath.Dir(dir))
	b := &background{Cmd: exec.CommandContext(t.Context(), dir+"/headroom", "encode", dir+"/in.mp4", "-o", dir+"/out.mp4",
		"--background", "--json", "--preset", "placebo", "--upscale", "--height", "720")}
	b.Stdout, b.SysProcAttr = &b.stdout, &syscall.SysProcAttr{Credential: as}
	if err := b.Start(); err != nil {
		t.Fatal(err)
	}
	await(t, "an encoder in the idle class", func() bool { return b.encoder() > 0 && yield.Yields(b.encoder()) })
	return b
}

func (b *background) encoder() int {
	pids := append(process.Family(b.Process.Pid), 0)
	return pids[slices.IndexFunc(pids, func(pid int) bool {
		return pid == 0 || strings.Contains(read(fmt.Sprintf("/proc/%d/cmdline", pid)), "[f=nut]")
	})]
}

// interrupt gives what it says of its protection.
func (b *background) interrupt(t *testing.T) (level, cgroup string) {
	t.Helper()
	if _, _ = b.Process.Signal(os.Interrupt), b.Wait(); b.ProcessState.ExitCode() != 130 {
		t.Fatalf("%v: %s", b.ProcessState, &b.stdout)
	}
	got := decode[struct {
		Background struct{ Protection, Cgroup string }
	}](t, b.stdout.String())
	return got.Background.Protection, got.Background.Cgroup
}

func TestBackgroundAsRootGivesWayAtTheTop(t *testing.T) {
	top := "/sys/fs/cgroup"
	if read(top+"/cpu/tasks") != "" {
		top += "/cpu"
	}
	group := func(b *background) string { return fmt.Sprint(top, "/headroom-background-", b.Process.Pid) }
	killed := inBackground(t, nil)
	_, _ = killed.Process.Kill(), killed.Wait()
	await(t, "its encoders to end", func() bool { return read(group(killed)+"/cgroup.procs") == "" })

	b := inBackground(t, nil)
	if idle, members := read(group(b)+"/cpu.idle"), strings.Fields(read(group(b)+"/cgroup.procs")); idle != "1" || !slices.Contains(members, fmt.Sprint(b.encoder())) {
		t.Errorf("its group has cpu.idle %q, and the members %q", idle, members)
	}
	if level, cgroup := b.interrupt(t); level != "full" || cgroup != group(b) {
		t.Errorf("it says %s, in %s", level, cgroup)
	}
	if left, _ := filepath.Glob(top + "/headroom-background-*"); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}

func TestBackgroundWithoutRootLeavesWholeCPUs(t *testing.T) {
	allowed := func(pid int) string { return field(read(fmt.Sprintf("/proc/%d/status", pid)), "Cpus_allowed_list:") }
	all, b := cpus(t, allowed(os.Getpid())), inBackground(t, &syscall.Credential{Uid: 65534, Gid: 65534})
	for _, cpu := range []int{all.List()[0], all.List()[all.Size()-1]} {
		// In a session of its own, it is in a sibling group, to which the idle class does not give way.
		service := exec.CommandContext(t.Context(), "taskset", "-c", fmt.Sprint(cpu), "sh", "-c", "while :; do :; done")
		service.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := service.Start(); err != nil {
			t.Fatal(err)
		}
		await(t, fmt.Sprint("the encoder to leave CPU ", cpu), func() bool { return b.encoder() > 0 && !cpus(t, allowed(b.encoder())).Contains(cpu) })
		_, _ = service.Process.Kill(), service.Wait()
	}
	if level, cgroup := b.interrupt(t); level != "partial" || cgroup != "" {
		t.Errorf("it says %s, in %s", level, cgroup)
	}
}
