//go:build unix

package files

import (
	"io/fs"
	"syscall"
)

// umask can be read only by setting it, so that is done before any file is made.
var umask = func() fs.FileMode {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
}()

func ownerOf(info fs.FileInfo) (owner, bool) {
	stat := info.Sys().(*syscall.Stat_t)
	return owner{int(stat.Uid), int(stat.Gid)}, true
}

func countNames(_ string, info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }
