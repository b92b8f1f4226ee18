package files

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"headroom/internal/storage/web"
)

// Bounds keep a job whose author is not trusted to some files and hosts. The zero ones allow all.
type Bounds struct {
	// Allow refuses a path or a URL that is out of reach.
	Allow func(name string) error
	Dial  web.Dial
}

// Check gives the first refusal of some paths and URLs. It passes over an empty name, and one on the web, which is checked at each request.
func (b Bounds) Check(names ...string) error {
	for _, name := range names {
		if b.Allow == nil || name == "" || IsWeb(name) {
			continue
		} else if err := b.Allow(name); err != nil {
			return err
		}
	}
	return nil
}

// Confine keeps what s finds, copies and publishes within bounds, and its redirects too. Call it before any other method.
func (s *System) Confine(bounds Bounds) {
	if s.bounds = bounds; bounds.Allow != nil {
		s.web.Confine(bounds.Allow, bounds.Dial)
	}
}

// RefuseLinks refuses a directory of Headroom's own that is a symbolic link, or holds one. Its name can be foreseen,
// so it may have come with an archive, to have Headroom read or write elsewhere.
func RefuseLinks(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type()&fs.ModeSymlink != 0 {
			return fmt.Errorf("%s is a link, which Headroom did not make; remove it", path)
		}
		return nil
	})
}
