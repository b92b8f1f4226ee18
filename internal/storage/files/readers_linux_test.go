package files

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"headroom/test/testenv"
)

const alice, bob, staff, guests = 61001, 61002, 61003, 61004

// openDir is a directory that every user can reach.
func openDir(t *testing.T) string {
	t.Helper()
	if os.Getuid() != 0 {
		testenv.Missing(t, "root, to act as other users")
	}
	dir := t.TempDir()
	must(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o755)))
	return dir
}

// aclFor is a list that gives bob, and the file's group, some rights.
func aclFor(forBob, forGroup, forOthers uint16) []byte {
	list := binary.LittleEndian.AppendUint32(nil, 2)
	for _, entry := range [][2]uint16{{0x01, 7}, {0x02, forBob}, {0x04, forGroup}, {0x10, 5}, {0x20, forOthers}} {
		list = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(list, entry[0]), entry[1])
		list = binary.LittleEndian.AppendUint32(list, bob)
	}
	return list
}

// readable asks the kernel which of two files a user of one group can open.
func readable(user, group uint32, a, b string) (bool, bool) {
	cmd := exec.Command("sh", "-c", `true <"$0" && echo first; true <"$1" && echo second`, a, b)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: group}}
	out, _ := cmd.Output()
	return bytes.Contains(out, []byte("first")), bytes.Contains(out, []byte("second"))
}

func TestACopyHasNoReaderThatItsSourceLacks(t *testing.T) {
	root := openDir(t)
	testenv.Check(t, func(r *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		must(t, errors.Join(err, os.Chmod(dir, 0o755)))
		from, to := filepath.Join(dir, "in/a"), filepath.Join(dir, "out/a")
		must(t, errors.Join(os.Mkdir(filepath.Dir(from), 0o755), os.WriteFile(from, []byte("new"), 0o644), os.Mkdir(filepath.Dir(to), 0o755)))
		plain := true
		shut := func(path string, modes ...fs.FileMode) {
			mode := rapid.SampledFrom(modes).Draw(r, "mode")
			must(t, errors.Join(os.Chown(path, 0, rapid.SampledFrom([]int{0, staff, guests}).Draw(r, "group")), os.Chmod(path, mode)))
			if plain = plain && mode == modes[0]; rapid.IntRange(0, 3).Draw(r, "list") == 3 {
				right := rapid.SampledFrom([]uint16{0, 5})
				must(t, setAccessList(path, aclFor(right.Draw(r, "bob"), right.Draw(r, "group"), right.Draw(r, "others"))))
				plain = false
			}
		}
		shut(from, 0o644, 0o640, 0o600, 0o604)
		shut(filepath.Dir(from), 0o755, 0o750, 0o700, 0o711)
		if rapid.Bool().Draw(r, "a default list") {
			must(t, unix.Setxattr(filepath.Dir(to), "system.posix_acl_default", aclFor(5, 5, 5), 0))
		}
		old := from
		if rapid.Bool().Draw(r, "it replaces a file") {
			old = to
			must(t, os.WriteFile(to, []byte("old"), 0o644))
			shut(to, 0o644, 0o640, 0o600)
		}
		users, could := [][2]uint32{{alice, staff}, {alice, guests}, {bob, staff}, {bob, bob}, {alice, 0}}, map[[2]uint32]bool{}
		for _, user := range users {
			source, replaced := readable(user[0], user[1], from, old)
			could[user] = source && replaced
		}
		if _, err := Copy(from, to, true); err != nil {
			r.Fatal(err)
		}
		for _, user := range users {
			if can, _ := readable(user[0], user[1], to, to); can && !could[user] || plain && umask&0o044 == 0 && !can {
				r.Fatalf("user and group %d: reads the source %t, and the copy %t", user, could[user], can)
			}
		}
	})
}

func TestAGroupKeepsWhatItShares(t *testing.T) {
	dir := openDir(t)
	from, to := filepath.Join(dir, "in/a"), filepath.Join(dir, "out/a")
	must(t, errors.Join(os.Mkdir(filepath.Dir(from), 0o750), os.WriteFile(from, nil, 0o644), os.Chown(filepath.Dir(from), 0, staff)))
	must(t, Model{Path: filepath.Dir(from)}.MakeDir(filepath.Dir(to)))
	_, err := Copy(from, to, false)
	must(t, err)
	if source, copied := readable(alice, staff, from, to); !source || !copied {
		t.Errorf("the group reads the source %t, and the copy %t", source, copied)
	}
	if _, listed := readable(alice, guests, from, filepath.Dir(to)); listed {
		t.Error("another group lists the new directory")
	}
}

func TestAMirrorOfABucketIsMadeAsUsual(t *testing.T) {
	mirror := filepath.Join(t.TempDir(), "mirror")
	must(t, Model{"s3://videos/lib/show/", 1}.MakeDir(filepath.Join(mirror, "show")))
	if info, _ := os.Stat(mirror); info.Mode().Perm() != 0o777&^umask {
		t.Errorf("it has the mode %s", info.Mode())
	}
}

func TestAReplacementInheritsAll(t *testing.T) {
	dir := openDir(t)
	old, draft := filepath.Join(dir, "old"), filepath.Join(dir, "draft")
	must(t, errors.Join(os.WriteFile(old, nil, 0o600), os.WriteFile(draft, nil, 0o644), os.Chown(old, alice, staff)))
	must(t, errors.Join(setAccessList(old, aclFor(4, 0, 0)), unix.Setxattr(old, "user.rating", []byte("5"), 0)))
	lost, err := Inherit(draft, old, Readers{})
	must(t, err)
	info, _ := os.Stat(draft)
	if got, _ := ownerOf(info); got != (owner{alice, staff}) || len(lost) > 0 || string(attribute(draft, "user.rating")) != "5" ||
		!bytes.Equal(accessList(draft), accessList(old)) {
		t.Errorf("it belongs to %v, and lost %q or its list", got, lost)
	}
}

func TestAWriterIsSeen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "live")
	must(t, os.WriteFile(path, make([]byte, 4096), 0o644))
	info, _ := os.Stat(path)
	reader, err := os.Open(path)
	must(t, err)
	defer reader.Close()
	if err := Replaceable(path); err != nil || seenWriting(info) {
		t.Errorf("a reader counts as a writer: %v", err)
	}
	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	if err := Replaceable(path); !errors.Is(err, ErrBusy) || !seenWriting(info) {
		t.Errorf("a writer is missed: %v", err)
	}
	// A mapping outlives its descriptor, so only the lease tells of it.
	mapped, err := unix.Mmap(int(writer.Fd()), 0, 4096, unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, errors.Join(err, writer.Close()))
	defer unix.Munmap(mapped) //nolint:errcheck // the test is over
	if err := Replaceable(path); !errors.Is(err, ErrBusy) {
		t.Errorf("a mapping is missed: %v", err)
	}
}
