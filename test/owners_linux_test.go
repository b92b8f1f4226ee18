package test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	engine "headroom/internal/encode"
	"headroom/test/testenv"
)

// rawTake writes a second of raw video in a directory of its own, with a time long past.
func rawTake(t *testing.T) string {
	t.Helper()
	data := []byte("YUV4MPEG2 W64 H48 F5:1 Ip A1:1 C420jpeg\n")
	data = append(data, bytes.Repeat(append([]byte("FRAME\n"), bytes.Repeat([]byte{128}, 64*48*3/2)...), 5)...)
	path := write(t, "take.y4m", data)
	succeed(t, os.Chtimes(path, neverSet, neverSet))
	return path
}

// atTheJoin is an ffmpeg that first runs a shell command, when it is to join.
func atTheJoin(t *testing.T, command string) string {
	t.Helper()
	path := write(t, "ffmpeg", fmt.Appendf(nil, "#!/bin/sh\ncase \"$*\" in *concat*) %s ;; esac\nexec ffmpeg \"$@\"\n", command))
	run(t, "chmod", "+x", path)
	return path
}

func TestWhatChangesDuringTheEncodeIsNotReplaced(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	for says, command := range map[string]string{
		"is open for writing": `sh -c 'while [ -e "$0" ]; do sleep 0.1; done' "$s" 3>>"$s" >/dev/null 2>&1 & true`,
		"has 2 hard links":    `ln "$s" "$s.seeded"`,
		"take.mkv exists":     `echo words >"${s%.y4m}.mkv"`,
		"it changed while":    `printf 1 | dd of="$s" bs=1 seek=100 conv=notrunc 2>/dev/null; touch -d @946684800 "$s"`,
	} {
		source := rawTake(t)
		ffmpeg := atTheJoin(t, "s='"+source+"'; "+command)
		exit, said := attempt(t, "encode", source, "--replace", "--overwrite", "--preset", "ultrafast", "--ffmpeg", ffmpeg)
		if _, err := os.Stat(source); exit != 1 || !strings.Contains(said, says) || err != nil {
			t.Errorf("want %q; got exit status %d, %v: %s", says, exit, err, said)
		}
	}
}

// Two files can differ where no sample looks. What has replaced the first is all that is left of it.
func TestASampleAloneNeverCostsATake(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	header, frame := "YUV4MPEG2 W1024 H1024 F5:1 Ip A1:1 C420jpeg\n", append([]byte("FRAME\n"), bytes.Repeat([]byte{128}, 1024*1024*3/2)...)
	data, archive := append([]byte(header), bytes.Repeat(frame, 6)...), t.TempDir()
	for take, says := range []string{"replacing the source", "may be all that is left of another source"} {
		data[50_000] += byte(take)
		source := write(t, "take.y4m", data)
		succeed(t, os.Chtimes(source, neverSet, neverSet))
		if exit, said := attempt(t, "encode", source, "-o", archive, "--replace", "--preset", "ultrafast"); exit != 2*take || !strings.Contains(said, says) {
			t.Errorf("take %d: exit status %d: %s", take, exit, said)
		}
	}
}

func TestAUserWithoutTheRightsIsRefusedAtOnce(t *testing.T) {
	onlyOnce(t)
	if os.Getuid() != 0 {
		testenv.Missing(t, "root, to act as another user")
	}
	const user = 61001
	program, err := exec.LookPath("headroom")
	succeed(t, err)
	source, locked, work := rawTake(t), t.TempDir(), t.TempDir()
	dir := filepath.Dir(source)
	run(t, "cp", program, work)
	for path, mode := range map[string]fs.FileMode{filepath.Dir(dir): 0o755, dir: 0o777, work: 0o777, locked: 0o555} {
		succeed(t, os.Chmod(path, mode))
	}
	refused := func(says string, args ...string) {
		t.Helper()
		cmd := exec.Command(work+"/headroom", append([]string{"encode", source, "--work-dir", work}, args...)...)
		cmd.Dir, cmd.SysProcAttr = work, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
		if said, err := cmd.CombinedOutput(); status(err) != 2 || !strings.Contains(string(said), says) {
			t.Errorf("want %q; got %v: %s", says, err, said)
		}
	}
	refused("cannot write there", "-o", locked+"/out.mp4")
	refused("belongs to user 0", "--replace")
	succeed(t, os.WriteFile(dir+"/out.mp4", nil, 0o666))
	refused("out.mp4 belongs to user 0", "-o", dir+"/out.mp4", "--overwrite")
	succeed(t, os.Chown(source, user, 0))
	refused("belongs to group 0", "--replace")
	// The user cannot see into this process.
	recorder, err := os.OpenFile(source, os.O_WRONLY, 0)
	succeed(t, err)
	defer recorder.Close()
	refused("is open for writing", "--replace")
}

func TestAPrivateVideoDoesNotPassToTheOwnerOfWhatItOverwrites(t *testing.T) {
	if os.Getuid() != 0 {
		testenv.Missing(t, "root, to give files to other users")
	}
	source, output := rawTake(t), write(t, "out.mp4", nil)
	succeed(t, errors.Join(os.Chmod(source, 0o600), os.Chown(source, 61001, 0), os.Chown(output, 61002, 0)))
	if exit, said := attempt(t, "encode", source, "-o", output, "--overwrite"); exit != 2 || !strings.Contains(said, "belongs to another user") {
		t.Errorf("exit status %d: %s", exit, said)
	}
}

// exposed lists what others can reach and read below a directory.
func exposed(t *testing.T, dir string) (paths []string) {
	t.Helper()
	succeed(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil || path == dir:
		case info.IsDir() && info.Mode()&0o055 == 0:
			return fs.SkipDir
		case info.Mode()&0o044 != 0:
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestWhatIsMadeOfAPrivateSourceIsPrivate(t *testing.T) {
	onlyOnce(t)
	t.Parallel()
	source := rawTake(t)
	succeed(t, os.Chmod(filepath.Dir(source), 0o700))
	for _, name := range []string{"out.mp4", "out.m3u8", "new/out.mkv"} {
		dir, midway := t.TempDir(), filepath.Join(t.TempDir(), "midway")
		// It looks once the draft is written, and before that is published.
		spy := atTheJoin(t, fmt.Sprintf(`ffmpeg "$@" && cp -a '%s' '%s'; exit`, dir, midway))
		run(t, "headroom", encodeArgs(source, filepath.Join(dir, name), "--preset ultrafast --work-dir "+dir+" --ffmpeg "+spy)...)
		if open := append(exposed(t, midway), exposed(t, dir)...); len(open) > 0 {
			t.Errorf("others can read %q", open)
		}
	}
	volume := t.TempDir()
	_, err := losslessStage(t, source, volume+"/out.mkv", volume+"/work").run(t.Context(), engine.PlanStage, 0, 1)
	succeed(t, err)
	if open := exposed(t, volume); len(read(t, volume+"/work/plan.json")) == 0 || len(open) > 0 {
		t.Errorf("on a volume, others can read %q", open)
	}

	// A directory that is above both keeps others from the output as well, so that is made as usual.
	beside := filepath.Join(filepath.Dir(source), "out.mp4")
	run(t, "headroom", encodeArgs(source, beside, "--preset ultrafast")...)
	if len(exposed(t, filepath.Dir(source))) != 2 {
		t.Error("the output has fewer readers than its source")
	}
}
