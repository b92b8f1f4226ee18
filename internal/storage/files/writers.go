package files

import "os"

// Busy reports whether a program on this machine is known to have a file open for writing.
func Busy(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && openForWriting(path, info)
}
