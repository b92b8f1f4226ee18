package kubelet

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"headroom/internal/storage/files"
)

// Create writes a new file of settings, whole or not at all. If it is made from another file it gets
// that one's mode and owner, since k3s's holds the cluster's token.
func Create(name string, text []byte, like fs.FileInfo) error {
	return publish(name, text, like, false)
}

// Replace changes a file's text, and returns the name of a copy of the old one. Neither the kubelet nor
// k3s reads a file of that ending. A symbolic link stays a link.
func Replace(name string, old, text []byte) (backup string, err error) {
	if name, err = filepath.EvalSymlinks(name); err != nil {
		return "", err
	}
	info, err := os.Stat(name)
	if err != nil {
		return "", err
	}
	backup = name + ".bak"
	for n := 2; ; n++ {
		if err := Create(backup, old, info); err == nil {
			return backup, publish(name, text, info, true)
		} else if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		backup = fmt.Sprintf("%s.%d.bak", name, n)
	}
}

func publish(name string, text []byte, like fs.FileInfo, overwrite bool) error {
	draft, err := os.CreateTemp(filepath.Dir(name), ".headroom-*.part")
	if err != nil {
		return errors.Unwrap(err)
	}
	defer os.Remove(draft.Name())
	mode := fs.FileMode(0o644)
	if like != nil {
		mode = like.Mode().Perm()
		copyOwner(draft, like)
	}
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	// The mode comes last, as it may forbid the owner to write.
	if err := files.Publish(draft.Name(), name, overwrite); err != nil {
		return err
	}
	return os.Chmod(name, mode)
}
