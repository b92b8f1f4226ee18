package watch

import (
	"io/fs"
	"syscall"
)

// mostWatched is no limit here: a watch is of a whole folder, and the kernel says when there are too many.
const mostWatched = 0

// changeTime moves at each write, also where a program then sets the file's own time back.
func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }
