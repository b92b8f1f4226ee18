package files

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

func space(dir string) (Space, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Space{}, err
	}
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return Space{}, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return Space{Free: int64(free), Known: true, Volume: filepath.VolumeName(dir)}, err
}
