package process

import (
	"os"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"
)

// readOnly matches such a mapping of a file, and how much of it the process has changed, as a loader does.
var readOnly = regexp.MustCompile(`(?m)^([0-9a-f]+)-([0-9a-f]+) r-.p .* /.*\n(?:[A-Z].*\n)*?Anonymous: +(\d+) kB$`)

// Shed lets go of the pages of this program's file, to take up again only those that it goes on to use.
// Starting touches some of every library that is linked in, which is most of a small daemon's resident memory.
func Shed() {
	maps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range readOnly.FindAllStringSubmatch(string(maps), -1) {
		start, _ := strconv.ParseUint(m[1], 16, 64)
		if end, _ := strconv.ParseUint(m[2], 16, 64); m[3] == "0" {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(start), uintptr(end-start), unix.MADV_DONTNEED)
		}
	}
}
