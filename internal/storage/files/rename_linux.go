package files

import "golang.org/x/sys/unix"

// renameIfFree takes one step, so that a kill cannot leave the file with two names. Not every file system has it.
func renameIfFree(from, to string) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
}
