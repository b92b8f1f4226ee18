package test

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"headroom/test/testenv"
)

// mentioning lists the processes that have a text among their arguments.
func mentioning(text string) []procfs.Proc {
	all, _ := procfs.AllProcs()
	return slices.DeleteFunc(all, func(p procfs.Proc) bool {
		args, _ := p.CmdLine()
		return !strings.Contains(strings.Join(args, " "), text)
	})
}

// signalAfter signals a run once the files below dir have changed in name or size so many times, unless it ends first.
// It gives the number of changes that it saw, and how the run ended.
func signalAfter(cmd *exec.Cmd, dir string, changes int, signal syscall.Signal) (seen int, _ error) {
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for was := ""; seen < changes && len(ended) == 0; time.Sleep(time.Millisecond) {
		is := ""
		_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil && path != dir { // they come and go
				is += fmt.Sprintln(path, info.Size())
			}
			return nil
		})
		if is != was {
			was, seen = is, seen+1
		}
	}
	_ = cmd.Process.Signal(signal)
	return seen, <-ended
}

func TestKilledRunsResumeToTheSameBytes(t *testing.T) {
	onlyOnce(t)
	const kills, flags = 50, "--preset ultrafast --chunk 1s --audio-codec aac --workers 2 --threads 1"
	source := filepath.Join(t.TempDir(), "in.mkv")
	run(t, "ffmpeg", "-v", "error", "-i", clip(t, "open-gop-h264.mkv"), "-t", "4", "-c", "copy", source)
	names, want, changes := []string{"out.mp4", "out.mkv"}, map[string][]byte{}, math.MaxInt
	for _, name := range names {
		dir := t.TempDir()
		seen, err := signalAfter(start(t, source, filepath.Join(dir, name), flags), dir, math.MaxInt, syscall.SIGKILL)
		if err != nil {
			t.Fatal(err)
		}
		want[name], changes = read(t, filepath.Join(dir, name)), min(changes, seen)
	}
	random, reused := rand.New(rand.NewPCG(1, 1)), 0
	for killed, runs := 0, 0; killed < kills; runs++ {
		dir, name := t.TempDir(), names[runs%2]
		output, after := filepath.Join(dir, name), random.IntN(changes+1)
		signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT}[runs%3]
		if _, err := signalAfter(start(t, source, output, flags), dir, after, signal); err == nil {
			continue // it had finished
		}
		killed++
		await(t, "its processes to end", func() bool { return len(mentioning(dir))+len(mentioning(source)) == 0 })
		// One killed on its way out has left the output, and nothing to resume.
		if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != name {
			if !strings.Contains(run(t, "headroom", encodeArgs(source, output, flags)...), `"chunks_reused": 0`) {
				reused++
			}
		}
		if left, _ := os.ReadDir(dir); !bytes.Equal(read(t, output), want[name]) || len(left) != 1 {
			t.Errorf("killed after %d of %d changes: the output differs, or %v is left", after, changes, left)
		}
	}
	if t.Logf("%d of %d runs had chunks to reuse", reused, kills); reused == 0 {
		t.Error("no kill came after a chunk")
	}
}

func TestChangesAreNeverReused(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	const flags = "--preset ultrafast --chunk 4s"
	// One stops at the join, and the other says it is of another version.
	stops := write(t, "ffmpeg", []byte("#!/bin/sh\ncase \"$*\" in *concat*) exit 1 ;; esac\nexec ffmpeg \"$@\"\n"))
	other := write(t, "ffmpeg", []byte("#!/bin/sh\necho 'ffmpeg version 99' >&2\nexec ffmpeg \"$@\"\n"))
	run(t, "chmod", "+x", stops, other)
	for name, c := range map[string]struct {
		change func(source, workDir string)
		flags  string
		reused int
	}{
		"nothing":             {nil, "", 2},
		"the recipe":          {nil, "--crf 30", 0},
		"the encoder":         {nil, "--ffmpeg " + other, 0},
		"the source":          {func(source, _ string) { _ = os.Chtimes(source, time.Time{}, time.Unix(1e9, 0)) }, "", 0},
		"a torn plan":         {func(_, workDir string) { _ = os.Truncate(workDir+"/plan.json", 100) }, "", 2},
		"a chunk's last page": {func(_, workDir string) { zeroTail(workDir) }, "", 1},
	} {
		source, dir := write(t, "in.mp4", read(t, clip(t, "ntsc-film.mp4"))), t.TempDir()
		if exit, said := attempt(t, encodeArgs(source, dir+"/out.mp4", flags+" --ffmpeg "+stops)...); exit != 1 {
			t.Fatalf("exit status %d: %s", exit, said)
		}
		if workDirs, _ := filepath.Glob(dir + "/.headroom-*"); c.change != nil {
			c.change(source, workDirs[0])
		}
		if r := parse(t, run(t, "headroom", encodeArgs(source, dir+"/out.mp4", flags+" "+c.flags)...)); r.Outputs[0].Reused != c.reused {
			t.Errorf("after a change of %s, %d chunks were reused", name, r.Outputs[0].Reused)
		}
	}
}

// zeroTail does to a chunk what a power cut can: the file has its size, and its last data never reached the disk.
func zeroTail(workDir string) {
	chunks, _ := filepath.Glob(workDir + "/*.nut")
	data, _ := os.ReadFile(chunks[0])
	clear(data[len(data)-4096:])
	_ = os.WriteFile(chunks[0], data, 0o644)
}

// signalEncoders sends a signal to so many encoders that write below dir, one after the other.
func signalEncoders(t *testing.T, dir string, signal syscall.Signal, count int) {
	t.Helper()
	for hit := map[int]bool{}; len(hit) < count; {
		await(t, "an encoder", func() bool {
			found := encoders(dir)
			if len(found) == 0 || hit[found[0].PID] {
				return false
			}
			// Until it has written, it may not have its own handlers of signals yet.
			if drafts, _ := filepath.Glob(dir + "/.headroom-*/*.nut.part"); len(drafts) == 0 {
				return false
			}
			hit[found[0].PID] = true
			return syscall.Kill(found[0].PID, signal) == nil
		})
	}
}

func TestBrokenEncodersAreRetried(t *testing.T) {
	const flags = "--preset slow --chunk 4s --workers 1 --threads 1 --timeout 4s"
	source := clip(t, "ntsc-film.mp4")
	undisturbed, _ := encode(t, source, "out.mp4", flags)
	for name, c := range map[string]struct {
		signal      syscall.Signal
		times, exit int
		says        string
	}{
		"a crash":         {syscall.SIGSEGV, 2, 0, `ffmpeg: signal: segmentation fault.*; trying again`},
		"a hang":          {syscall.SIGSTOP, 1, 0, `it stopped making progress.*; trying again`},
		"a stray signal":  {syscall.SIGTERM, 1, 0, `trying again`},
		"endless crashes": {syscall.SIGABRT, 3, 1, `headroom: .*: encoding 0s to 4.171s: ffmpeg: signal: aborted.*, 3 times`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			cmd := start(t, source, dir+"/out.mp4", flags)
			signalEncoders(t, dir, c.signal, c.times)
			exit, said := status(cmd.Wait()), fmt.Sprint(cmd.Stderr)
			if exit != c.exit || !regexp.MustCompile(c.says).MatchString(said) || len(encoders(dir)) > 0 {
				t.Fatalf("exit status %d, with %d encoders left: %s", exit, len(encoders(dir)), said)
			}
			if exit == 0 && !bytes.Equal(read(t, dir+"/out.mp4"), read(t, undisturbed)) {
				t.Error("the output differs from an undisturbed run's")
			}
		})
	}
}

// A long lookahead takes far more memory than the planner expects, so two encoders do not fit where one does.
func TestEncodersKilledForMemoryGoOnWithFewerWorkers(t *testing.T) {
	onlyOnce(t)
	twoCPUs(t)
	memory := limit{"memory", map[string]string{"memory.limit_in_bytes": "800M", "memory.swappiness": "0"}, map[string]string{"memory.max": "800M", "memory.swap.max": "0"}}
	r := within(t, memory, encodeArgs(clip(t, "ntsc-film.mp4"), t.TempDir()+"/out.mp4",
		"--preset ultrafast --height 720 --upscale --chunk 4s --workers 2 --threads 1 --params rc-lookahead=250:mbtree=1"))
	if notes := strings.Join(r.Outputs[0].Notes, "\n"); r.Outputs[0].Frames != 192 || !strings.Contains(notes, "trying again with fewer workers") {
		t.Errorf("%d frames, with the notes %q", r.Outputs[0].Frames, notes)
	}
}

// smallDisk mounts a file system of so many kilobytes, and gives a way to change that.
func smallDisk(t *testing.T, kilobytes int) (dir string, resize func(kilobytes int)) {
	t.Helper()
	dir = t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dk", kilobytes)); err != nil {
		testenv.Missing(t, "the right to mount a tmpfs: "+err.Error())
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir, func(kilobytes int) {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_REMOUNT, fmt.Sprintf("size=%dk", kilobytes)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTooLittleDiskIsForeseen(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	dir, _ := smallDisk(t, 1500)
	exit, said := attempt(t, encodeArgs(clip(t, "ntsc-film.mp4"), dir+"/out.mp4", "--bitrate 1M")...)
	if left, _ := os.ReadDir(dir); exit != 2 || !regexp.MustCompile(`needs at least 2.1 MB in .*, and 1.5 MB is free`).MatchString(said) || len(left) > 0 {
		t.Errorf("exit status %d, with %v left: %s", exit, left, said)
	}
}

func TestAFullDiskIsResumable(t *testing.T) {
	t.Parallel()
	source, flags := clip(t, "ntsc-film.mp4"), "--preset ultrafast --chunk 1s --workers 1 --threads 1"
	undisturbed, _ := encode(t, source, "out.mp4", flags)
	want := read(t, undisturbed)
	dir, resize := smallDisk(t, len(want)/2000)
	args := encodeArgs(source, dir+"/out.mp4", flags)
	if exit, said := attempt(t, args...); exit != 1 || !strings.Contains(said, "the disk is full") || strings.Contains(said, "decoding it once") {
		t.Fatalf("while encoding: exit status %d: %s", exit, said)
	}
	resize(len(want) * 3 / 2000)
	if exit, said := attempt(t, args...); exit != 1 || !strings.Contains(said, "it needs at least") {
		t.Fatalf("before the join: exit status %d: %s", exit, said)
	}
	resize(len(want) * 3 / 1000)
	// A killed join leaves a draft, whose space is the next one's to use.
	workDirs, _ := filepath.Glob(dir + "/.headroom-*")
	if len(workDirs) != 1 || os.WriteFile(workDirs[0]+"/output.part", make([]byte, len(want)*3/2), 0o644) != nil {
		t.Fatalf("cannot leave a draft in %q", workDirs)
	}
	if o := parse(t, run(t, "headroom", args...)).Outputs[0]; o.Reused != o.Chunks || !bytes.Equal(read(t, o.Path), want) {
		t.Errorf("reused %d of %d chunks, or the output differs", o.Reused, o.Chunks)
	}
}

var manyChunks = flag.Int("chunks", 300, "how many chunks to join with 256 file descriptors")

func TestManyChunksNeedFewDescriptors(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	dir := t.TempDir()
	run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=64x48:r=5", "-frames:v", fmt.Sprint(5**manyChunks), "-g", "5", "-preset", "ultrafast", dir+"/in.mp4")
	r := parse(t, run(t, "sh", append([]string{"-c", `ulimit -n 256 && exec headroom "$@"`, "sh"}, encodeArgs(dir+"/in.mp4", dir+"/out.mp4", lossless)...)...))
	if r.Outputs[0].Chunks != *manyChunks || !slices.Equal(hashes(t, dir+"/out.mp4", "null"), hashes(t, dir+"/in.mp4", "null")) {
		t.Errorf("the frames differ, in %d chunks", r.Outputs[0].Chunks)
	}
}

func TestALibraryHasScratchOnlyForFilesInProgress(t *testing.T) {
	onlyOnce(t)
	library, mirror := t.TempDir(), t.TempDir()
	run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=64x48:d=0.2", library+"/0.mp4")
	for i := 1; i < 12; i++ {
		run(t, "cp", library+"/0.mp4", fmt.Sprintf("%s/%d.mp4", library, i))
	}
	cmd := exec.CommandContext(t.Context(), "headroom", encodeArgs(library, mirror, "--workers 1 --verify full")...)
	ended, most := make(chan error, 1), 0
	go func() { ended <- cmd.Run() }()
	await(t, "the run", func() bool {
		workDirs, _ := filepath.Glob(mirror + "/.headroom-*")
		most = max(most, len(workDirs))
		return len(ended) > 0
	})
	if left, _ := os.ReadDir(mirror); <-ended != nil || len(left) != 12 || most < 1 || most > 3 {
		t.Errorf("%d files are left, and there were %d work directories at once", len(left), most)
	}
}
