package library

import (
	"io/fs"
	"os"
	"path/filepath"

	"headroom/internal/storage/files"
)

// Links gives, for each name that a symbolic link points to, one such link.
type Links map[string]string

// Find adds the links in a directory and, if deep, in all below it, hidden or not.
func (l Links) Find(dir string, deep bool) {
	entries, _ := os.ReadDir(dir) // what cannot be listed is not known
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case entry.IsDir() && deep:
			l.Find(path, deep)
		case entry.Type()&fs.ModeSymlink != 0:
			l.Add(path)
		}
	}
}

// Add adds a link, if it is still one.
func (l Links) Add(path string) {
	target, err := os.Readlink(path)
	if err != nil {
		return
	} else if !filepath.IsAbs(target) {
		target = filepath.Dir(path) + string(filepath.Separator) + target
	}
	l[files.Entry(target)], l[files.Real(path)] = path, path
}

// To is a link that would lead nowhere if a name went, or empty.
func (l Links) To(path string) string { return l[files.Entry(path)] }
