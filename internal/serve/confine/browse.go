package confine

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"headroom/internal/encode/library"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

// open cannot be led out of the root by a link that is made meanwhile, and does not wait for the writer of a pipe.
func (t target) open() (*os.File, error) {
	root, err := os.OpenRoot(t.root.resolved)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(t.below, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// cause leaves out the path that an error of package os repeats.
func cause(err error) error { return cmp.Or(errors.Unwrap(err), err) }

func unopened(name string, err error) error {
	code := diag.SourceUnreadable
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		code = diag.NotFound
	}
	return diag.Errorf(code, "`path` %s: %v; check the path, and that the server's user may read it", resource.EscapePath(name), cause(err))
}

// Open opens a regular file below a root for reading. Its Name has no link in it.
func (b *Bounds) Open(name string) (*os.File, error) {
	_, to, err := b.find("path", name)
	if err != nil {
		return nil, err
	}
	file, err := to.open()
	if err != nil {
		return nil, unopened(name, err)
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, diag.Errorf(diag.InvalidRequest, "`path` %s is a folder, a pipe or a device; name a file", resource.EscapePath(name))
	}
	return file, nil
}

// Page says which part of a listing is wanted.
type Page struct {
	// Search keeps the names that hold it, in any letter case.
	Search string
	// Cursor is the Next of the page before.
	Cursor string
	// Limit is 0 for DefaultLimit.
	Limit int
}

// DefaultLimit is the number of entries on a page.
const DefaultLimit = 200

// Browse lists a folder, or with no name the roots. It leaves out what is hidden, and what leads out of bounds or nowhere.
func (b *Bounds) Browse(name string, page Page) (resource.Listing, error) {
	listing := resource.Listing{Entries: []resource.Entry{}}
	if name == "" {
		for _, root := range b.roots {
			text := resource.EscapePath(root.name)
			listing.Entries = append(listing.Entries, resource.Entry{Name: filepath.Base(text), Path: text, Folder: true})
		}
		listing.Total = len(b.roots)
		return listing, nil
	}
	path, to, err := b.find("path", name)
	if err != nil {
		return listing, err
	}
	rows, err := b.list(path, to, strings.ToLower(page.Search))
	if err != nil {
		return listing, unopened(name, err)
	}
	listing.Path, listing.Total = resource.EscapePath(path), len(rows)
	for dir := path; dir != filepath.Dir(dir) && b.Check(filepath.Dir(dir)) == nil; dir = filepath.Dir(dir) {
		listing.Parent, listing.Root = resource.EscapePath(filepath.Dir(path)), resource.EscapePath(filepath.Dir(dir))
	}
	if listing.Root = cmp.Or(listing.Root, listing.Path); page.Cursor != "" {
		last := newRow(page.Cursor[1:], page.Cursor[0] == folderRank)
		rows = slices.DeleteFunc(rows, func(r row) bool { return r.compare(last) <= 0 })
	}
	slices.SortFunc(rows, row.compare)
	if limit := cmp.Or(page.Limit, DefaultLimit); len(rows) > limit {
		rows, listing.Next = rows[:limit], string(rows[limit-1].key[0])+resource.EscapePath(rows[limit-1].name)
	}
	for _, r := range rows {
		entry := resource.Entry{Name: resource.EscapePath(r.name), Path: resource.EscapePath(filepath.Join(path, r.name)), Folder: r.key[0] == folderRank}
		if info, err := os.Stat(filepath.Join(path, r.name)); err == nil {
			if entry.Modified = info.ModTime().UTC(); !entry.Folder {
				entry.Bytes, entry.Video = info.Size(), library.IsVideo(r.name)
			}
		}
		listing.Entries = append(listing.Entries, entry)
	}
	return listing, nil
}

// row is an entry before it is known to be on the page. Only those that are get a stat.
type row struct{ key, name string }

// A key starts with one of these.
const (
	folderRank = 'd'
	fileRank   = 'f'
)

func newRow(name string, folder bool) row {
	rank := fileRank
	if folder {
		rank = folderRank
	}
	return row{string(rank) + strings.ToLower(resource.EscapePath(name)), name}
}

func (r row) compare(other row) int {
	if order := strings.Compare(r.key, other.key); order != 0 {
		return order
	}
	return strings.Compare(resource.EscapePath(r.name), resource.EscapePath(other.name))
}

func (b *Bounds) list(path string, to target, search string) (rows []row, _ error) {
	// A folder that is opened in an os.Root has a stat made of each entry that is read.
	resolved := filepath.Join(to.root.resolved, to.below)
	dir, err := os.OpenFile(resolved, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	for {
		entries, err := dir.ReadDir(4096)
		for _, entry := range entries {
			name, kind := entry.Name(), entry.Type()
			if name[0] == '.' || !strings.Contains(strings.ToLower(name), search) || library.Ignored(name) || b.isPrivate(resolved+separator+name, nil) {
				continue
			}
			if !kind.IsRegular() {
				if whole := filepath.Join(path, name); b.Check(whole) != nil {
					continue
				} else if info, err := os.Stat(whole); err == nil {
					kind = info.Mode()
				}
			}
			if kind.IsRegular() || kind.IsDir() {
				rows = append(rows, newRow(name, kind.IsDir()))
			}
		}
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
	}
}
