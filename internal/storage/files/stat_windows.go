package files

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

const umask = 0

// A new file takes its access list from its directory.
func ownerOf(fs.FileInfo) (owner, bool) { return owner{}, false }

func countNames(path string, _ fs.FileInfo) int {
	file, err := os.Open(path)
	if err != nil {
		return 1
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	_ = windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) // it then counts none
	return int(info.NumberOfLinks)
}

// openForWriting opens a file on terms that Windows refuses while it has a writer.
func openForWriting(path string, _ fs.FileInfo) bool {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return false
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_READ, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, nil, windows.OPEN_EXISTING, 0, 0)
	if err == nil {
		_ = windows.CloseHandle(handle)
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}
