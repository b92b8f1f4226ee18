//go:build unix

package kubelet

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner does what it may: only root can give a file away.
func copyOwner(file *os.File, like fs.FileInfo) {
	if stat, ok := like.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid))
	}
}
