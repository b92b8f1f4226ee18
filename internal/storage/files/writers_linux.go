package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// openForWriting asks the kernel for a read lease, which it refuses while any process of any user has the file open for writing.
// Only the file's owner and root may ask. Network file systems also refuse where their server has not delegated the file.
func openForWriting(path string, info fs.FileInfo) bool {
	file, err := os.Open(path)
	if err != nil {
		return seenWriting(info)
	}
	defer file.Close()
	if _, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing does it too
		return false
	}
	var disk unix.Statfs_t
	_ = unix.Fstatfs(int(file.Fd()), &disk) // it then counts as a local one
	delegates := slices.Contains([]uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}, uint32(disk.Type))
	return errors.Is(err, unix.EAGAIN) && !delegates || seenWriting(info)
}

// seenWriting looks through the open files of the processes that this one may inspect.
func seenWriting(file fs.FileInfo) bool {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		// The link's own mode is how the file was opened. Its name is looked at first, since a stat of a dead mount hangs.
		link, err := os.Lstat(descriptor)
		if err != nil || link.Mode()&0o200 == 0 {
			return false
		}
		if name, _ := os.Readlink(descriptor); filepath.Base(name) != file.Name() {
			return false
		}
		opened, err := os.Stat(descriptor)
		return err == nil && os.SameFile(opened, file)
	})
}
