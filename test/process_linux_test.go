package test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/prometheus/procfs"

	"headroom/internal/machine/pool"
	"headroom/test/testenv"
)

// await polls for a condition. Its limit only ends a test that is already failing.
func await(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !met(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// start runs an encode in the background, until the test ends at the latest.
func start(t *testing.T, source, output, flags string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "headroom", encodeArgs(source, output, flags)...)
	cmd.Stderr = new(bytes.Buffer)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd
}

// encoders lists the running chunk encoders that write below dir.
func encoders(dir string) []procfs.Proc { return mentioning("[f=nut]file:" + dir) }

// threadsAll reports whether there is a number of encoders, each with at least so many threads that all pass a test.
func threadsAll(dir string, count, least int, pass func(thread procfs.Proc) bool) bool {
	found := encoders(dir)
	for _, p := range found {
		threads, _ := procfs.AllThreads(p.PID)
		if len(threads) < least || slices.ContainsFunc(threads, func(thread procfs.Proc) bool { return !pass(thread) }) {
			return false
		}
	}
	return len(found) == count
}

func cpusOf(p procfs.Proc) string {
	status, _ := p.NewStatus()
	return fmt.Sprint(status.CpusAllowedList)
}

func twoCPUs(t *testing.T) (a, b int) {
	t.Helper()
	cpus := pool.Allowed().List()
	if len(cpus) < 2 {
		testenv.Missing(t, "two CPUs")
	}
	return cpus[0], cpus[1]
}

func TestOneKeyframeKeepsEachCPUBusy(t *testing.T) {
	onlyOnce(t)
	a, b := twoCPUs(t)
	dir := t.TempDir()
	start(t, clip(t, "one-keyframe.mp4"), dir+"/out.mp4", fmt.Sprintf("--preset placebo --upscale --height 720 --keyint 30 --threads 1 --cpus %d,%d", a, b))
	await(t, "an encoder pinned to each CPU", func() bool {
		on := map[string]bool{}
		return threadsAll(dir, 2, 1, func(thread procfs.Proc) bool { on[cpusOf(thread)] = true; return true }) &&
			len(on) == 2 && on[fmt.Sprint([]int{a})] && on[fmt.Sprint([]int{b})]
	})
}

func TestTheJoinAndTheCheckKeepToTheCPUsGiven(t *testing.T) {
	onlyOnce(t)
	_, b := twoCPUs(t)
	dir := t.TempDir()
	spy := write(t, "ffmpeg", []byte("#!/bin/sh\ngrep Cpus_allowed_list /proc/self/status >>"+dir+"/seen\nexec ffmpeg \"$@\"\n"))
	run(t, "chmod", "+x", spy)
	encode(t, clip(t, "ntsc-film.mp4"), "out.mp4", fmt.Sprintf("--preset ultrafast --verify full --cpus %d --ffmpeg %s", b, spy))
	if seen := string(read(t, dir+"/seen")); strings.Count(seen, "\n") < 5 || strings.Count(seen, fmt.Sprintf("\t%d\n", b)) != strings.Count(seen, "\n") {
		t.Errorf("its processes had %q", seen)
	}
}

func TestX265StaysInItsSlot(t *testing.T) {
	a, _ := twoCPUs(t)
	dir := t.TempDir()
	start(t, clip(t, "one-keyframe.mp4"), dir+"/out.mp4", fmt.Sprintf("--codec hevc --preset slow --upscale --height 720 --threads 2 --cpus %d", a))
	await(t, "x265's first packet", func() bool {
		listings, _ := filepath.Glob(dir + "/.headroom-*/*.packets.part")
		data, _ := os.ReadFile(strings.Join(listings, ""))
		return bytes.Contains(data, []byte("\n0,"))
	})
	await(t, "its threads to be on one CPU", func() bool {
		return threadsAll(dir, 1, 4, func(thread procfs.Proc) bool { return cpusOf(thread) == fmt.Sprint([]int{a}) })
	})
}

func TestSVTGetsNoRealTimePriority(t *testing.T) {
	if exec.Command("chrt", "--fifo", "1", "true").Run() != nil || os.Geteuid() != 0 {
		testenv.Missing(t, "root's right to real-time priority")
	}
	dir := t.TempDir()
	start(t, clip(t, "one-keyframe.mp4"), dir+"/out.mp4", "--codec av1 --preset 4 --upscale --height 720 --workers 1 --threads 2")
	await(t, "SVT-AV1's threads, at ordinary priority", func() bool {
		return threadsAll(dir, 1, 12, func(thread procfs.Proc) bool {
			stat, err := thread.Stat()
			return err == nil && stat.Policy == 0
		})
	})
}

func TestRerunEncodesOnlyWhatIsMissing(t *testing.T) {
	onlyOnce(t)
	const flags = "--preset slower --chunk 1s --workers 1 --threads 1"
	source := clip(t, "open-gop-h264.mkv")
	undisturbed, _ := encode(t, source, "out.mp4", flags)
	want, _ := os.ReadFile(undisturbed)
	for signal, exit := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			dir := t.TempDir()
			output := dir + "/out.mp4"
			cmd := start(t, source, output, flags)
			var receipts []string
			await(t, "two chunks", func() bool {
				receipts, _ = filepath.Glob(dir + "/.headroom-*/*.receipt")
				return len(receipts) >= 2
			})
			if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if got := status(cmd.Wait()); got != exit {
				t.Errorf("exit status %d, want %d", got, exit)
			}
			await(t, "the encoder to end", func() bool { return len(encoders(dir)) == 0 })
			if _, err := os.Stat(output); err == nil {
				t.Error("there is an output")
			}
			receipts, _ = filepath.Glob(dir + "/.headroom-*/*.receipt")
			if err := os.Truncate(strings.TrimSuffix(receipts[0], ".receipt"), 1000); err != nil {
				t.Fatal(err)
			}
			// Another number of workers keeps the plan.
			r := parse(t, run(t, "headroom", encodeArgs(source, output, flags+" --workers 2")...))
			got, _ := os.ReadFile(output)
			left, _ := os.ReadDir(dir)
			if reused := r.Outputs[0].Reused; reused != len(receipts)-1 || !bytes.Equal(got, want) || len(left) != 1 {
				t.Errorf("reused %d of %d chunks, one damaged; same output: %t; left %v", reused, len(receipts), bytes.Equal(got, want), left)
			}
		})
	}
}

func TestSecondRunOnOneOutputIsRefused(t *testing.T) {
	onlyOnce(t)
	dir := t.TempDir()
	source, output := clip(t, "one-keyframe.mp4"), dir+"/out.mp4"
	start(t, source, output, "--preset placebo --upscale --height 720 --workers 1")
	await(t, "the first run", func() bool { return len(encoders(dir)) > 0 })
	out, err := exec.Command("headroom", "encode", source, "-o", output).CombinedOutput()
	if plans, _ := filepath.Glob(dir + "/.headroom-*/plan.json"); status(err) != 2 || !bytes.Contains(out, []byte("another run")) || len(plans) != 1 {
		t.Errorf("got %v, %s, with %d plans left", err, out, len(plans))
	}
}

func TestTerminalGetsABar(t *testing.T) {
	onlyOnce(t)
	cmd := exec.CommandContext(t.Context(), "headroom", "encode", clip(t, "one-keyframe.mp4"), "-o", t.TempDir()+"/out.mp4",
		"--preset", "slower", "--height", "540", "--chunk", "1s", "--workers", "1", "--threads", "1")
	cmd.Env = append(os.Environ(), "TERM=xterm")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal) // it ends with EIO
	if err := cmd.Wait(); err != nil || !regexp.MustCompile(`(?s)\d% \[=+>-+\] [\d.]+ fps, \d+s left.*Done in`).Match(screen) {
		t.Errorf("got %v and %q", err, screen)
	}
}
