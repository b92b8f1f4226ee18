package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// owner is a file's user and group.
type owner struct{ user, group int }

// The errors here are worded to follow the name of the file, or "it".

// ErrBusy means that another program may yet write to a file.
var ErrBusy = errors.New("is open for writing in another program")

// Replaceable says what would break if a file were removed, or another renamed over it.
func Replaceable(path string) error {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return fmt.Errorf("cannot be found: %w", errors.Unwrap(err))
	case info.Mode()&fs.ModeSymlink != 0:
		return errors.New("is a link, and the file behind it would stay as it is")
	case !info.Mode().IsRegular():
		return errors.New("is not a file")
	}
	if names := countNames(path, info); names > 1 {
		return fmt.Errorf("has %d hard links, and the others would keep the old content", names)
	}
	if openForWriting(path, info) {
		return ErrBusy
	}
	return nil
}

// Inherit gives a file the owner, group, permissions, access list and extended attributes of the one it is to replace,
// less the rights of all but these readers. It returns the names of the attributes that it could not keep.
func Inherit(path, oldPath string, readers Readers) (lost []string, _ error) {
	old, err := os.Stat(oldPath)
	if err != nil {
		return nil, fmt.Errorf("cannot be found: %w", errors.Unwrap(err))
	}
	lost = inheritAttributes(path, oldPath)
	want, known := ownerOf(old)
	if known {
		_ = os.Chown(path, want.user, want.group) // what counts is the result: some file systems have one owner for all
	}
	// Where the old file has no list, this takes away any that the new one has from its directory.
	errList := setAccessList(path, accessList(oldPath))
	_ = os.Chmod(path, old.Mode().Perm()) // see Exposed
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	switch got, _ := ownerOf(info); {
	case got.user != want.user:
		return nil, fmt.Errorf("belongs to user %d, and the new file cannot be given to that user", want.user)
	case got.group != want.group:
		return nil, fmt.Errorf("belongs to group %d, and the new file cannot be given to that group", want.group)
	case errList != nil:
		return nil, fmt.Errorf("has an access list that the new file cannot be given (%w)", errList)
	}
	readers.narrow(path, info)
	return lost, nil
}

// StrangerOwns reports whether a file belongs to a user who is neither root, nor this one, nor the owner of a source, which may be nil.
func StrangerOwns(file, source fs.FileInfo) bool {
	got, known := ownerOf(file)
	if source != nil {
		if sources, _ := ownerOf(source); sources.user == got.user {
			return false
		}
	}
	return known && got.user != 0 && got.user != os.Geteuid()
}

// TryInherit tells what Inherit will say of a file in a private directory, by trying it on an empty one.
func TryInherit(dir, oldPath string) (lost []string, _ error) {
	trial := filepath.Join(dir, Draft("trial"))
	if err := os.WriteFile(trial, nil, 0o600); err != nil {
		return nil, fmt.Errorf("cannot be replaced: %w", err)
	}
	defer os.Remove(trial)
	return Inherit(trial, oldPath, Readers{})
}
