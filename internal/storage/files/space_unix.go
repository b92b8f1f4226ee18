//go:build unix

package files

import (
	"strconv"

	"golang.org/x/sys/unix"
)

func space(dir string) (Space, error) {
	var disk unix.Statfs_t
	var file unix.Stat_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return Space{}, err
	}
	err := unix.Stat(dir, &file)
	// Some network and FUSE file systems state no size at all.
	return Space{Free: int64(disk.Bavail) * int64(disk.Bsize), Known: disk.Blocks > 0, Volume: strconv.FormatUint(uint64(file.Dev), 10)}, err //nolint:unconvert // the types differ by system
}
