//go:build !linux && !windows

package files

import "io/fs"

// Here a writer shows only by what it writes.
func openForWriting(string, fs.FileInfo) bool { return false }
