package watch

import (
	"io/fs"
	"syscall"
)

// mostWatched is the number of files, since kqueue takes a descriptor for each.
const mostWatched = 2000

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }
